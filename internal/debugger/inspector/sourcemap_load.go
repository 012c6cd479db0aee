package inspector

import (
	"encoding/base64"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const maxSourceMap = 64 << 20

// loadSourceMap reads the map that a script refers to, from the reference itself or from a file.
func loadSourceMap(script, reference, project string) (*sourceMap, error) {
	dir := filepath.Dir(script)
	var data []byte
	var err error
	if strings.HasPrefix(reference, "data:") {
		data, err = inline(reference)
	} else {
		file := beside(dir, reference)
		dir = filepath.Dir(file)
		data, err = readMap(file)
	}
	if err != nil {
		return nil, err
	}
	return parseSourceMap(data, func(name string) string {
		if bundled, found := strings.CutPrefix(name, "webpack://"); found { // a namespace, then a path in the project
			_, name, _ = strings.Cut(bundled, "/")
			return beside(project, name)
		}
		return beside(dir, name)
	})
}

func inline(reference string) ([]byte, error) {
	kind, content, _ := strings.Cut(reference, ",")
	if strings.HasSuffix(kind, ";base64") {
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(content, "="))
	}
	content, err := url.PathUnescape(content)
	return []byte(content), err
}

func readMap(file string) ([]byte, error) {
	if file == "" {
		return nil, errors.New("it is at a URL, and none is fetched; build with an inline map, or one beside the script")
	}
	info, err := os.Stat(file)
	if err != nil {
		return nil, errors.New("its file is not on this machine; build with an inline map")
	}
	if !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxSourceMap {
		return nil, errors.New("it is not a regular file of up to 64 MB; build it again")
	}
	return os.ReadFile(file)
}

// beside returns the file that a name in dir refers to, or "" for one on another host.
func beside(dir, name string) string {
	if slashed := strings.ReplaceAll(name, `\`, "/"); name == "" || strings.HasPrefix(slashed, "//") {
		return ""
	}
	if file := filePath(name); file != "" {
		return filepath.Clean(file)
	}
	if strings.Contains(name, "://") {
		return ""
	}
	// Names should be escaped as in a URL, but not every compiler does that.
	file := filepath.Join(dir, name)
	if plain, err := url.PathUnescape(name); err == nil && plain != name {
		if _, err := os.Stat(file); err != nil {
			return filepath.Join(dir, plain)
		}
	}
	return file
}

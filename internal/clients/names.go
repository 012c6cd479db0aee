package clients

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/transport"
)

// Names gives each distinct server one name, which is also fit for a file.
// A server that is protected somewhere keeps the name that it has there.
func Names(files []*File) map[*Entry]string {
	names, byServer, taken := map[*Entry]string{}, map[string]string{}, map[string]bool{}
	for _, e := range Protected(files) {
		taken[strings.ToLower(e.Guard.Name)] = true
		if id, ok := e.identity(); ok && e.Guard.Name == plainName(e.Guard.Name) {
			byServer[id] = cmp.Or(byServer[id], e.Guard.Name)
		}
	}
	for _, f := range files {
		for _, e := range f.Entries {
			id, ok := e.identity()
			if !ok || e.Guard != nil || e.Disabled || e.Project != "" && !e.Here() {
				continue
			}
			if byServer[id] == "" {
				name := e.baseName()
				for n := 2; taken[strings.ToLower(name)]; n++ {
					name = fmt.Sprint(e.baseName(), "-", n)
				}
				byServer[id], taken[strings.ToLower(name)] = name, true
			}
			names[e] = byServer[id]
		}
	}
	return names
}

// identity keeps a project's servers apart from the user's, whose names differ between teammates.
func (e *Entry) identity() (string, bool) {
	target, err := e.Target()
	return fmt.Sprintf("%t %q", e.Project != "", target), err == nil
}

// baseName is the key, and in a project also a digest, since other projects' names cannot be seen.
// The digest may be published, so no secret goes into it. The folder's name parts entries that read alike.
func (e *Entry) baseName() string {
	if e.Project == "" {
		return plainName(e.Key)
	}
	s := e.server
	shown := transport.Target{Command: s.command, URL: s.url}.Masked()
	var settings []string
	for _, setting := range slices.Concat(s.env, s.headers) {
		if !onlyRefers(setting.value) {
			setting.value = ""
		}
		settings = append(settings, setting.name+"="+setting.value)
	}
	slices.Sort(settings)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", MaskedCommand(shown.Command), settings,
		[]string{filepath.Base(e.Project), shown.URL, s.cwd, s.envFile, s.bearerVariable}))
	return fmt.Sprintf("%s-%x", plainName(fmt.Sprintf("%.36s", plainName(e.Key))), sum[:4])
}

func plainName(key string) string {
	words := strings.FieldsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	return cmp.Or(fmt.Sprintf("%.48s", strings.Join(words, "-")), "server")
}

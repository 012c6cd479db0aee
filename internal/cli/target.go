package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/internal/transport"
)

// targetFlags name a server. What may be secret can come from a file or a variable, so that it does not show in ps.
type targetFlags struct {
	upstream string
	headers  []string
}

func (f *targetFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.upstream, "upstream", "", "the server's `URL`, in place of a command; or @FILE, or @env:VARIABLE")
	flags.StringArrayVar(&f.headers, "header", nil, "send `'Name: value'` to the server; or @FILE, with one on each line; a value may be @env:VARIABLE")
}

var errNoDash = usageError{errors.New("name the server with its command after --, as in: -- npx -y some-server; or with --upstream URL")}

// read returns the target as far as it is given, and the words before --.
func (f *targetFlags) read(cmd *cobra.Command, args []string) (target transport.Target, own []string, err error) {
	if own = args; cmd.ArgsLenAtDash() >= 0 {
		own, target.Command = args[:cmd.ArgsLenAtDash()], args[cmd.ArgsLenAtDash():]
	}
	for _, header := range f.headers {
		lines, err := fromVariableOrFile(header)
		if err != nil {
			return target, own, err
		}
		target.Headers = append(target.Headers, lines...)
	}
	target.URL, err = readURL(f.upstream)
	return target, own, err
}

func readURL(upstream string) (string, error) {
	if name, isVariable := strings.CutPrefix(upstream, variableMark); isVariable {
		return variable(name)
	}
	return expandOne(upstream, "the server's URL")
}

const variableMark = "@env:"

// fromVariableOrFile is expand for a header, which may also end in @env:NAME.
func fromVariableOrFile(header string) ([]string, error) {
	before, name, found := strings.Cut(header, variableMark)
	if !found || before != "" && !strings.HasSuffix(before, " ") && !strings.HasSuffix(before, ":") {
		return expand([]string{header})
	}
	value, err := variable(name)
	return []string{before + value}, err
}

func variable(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("%s%s names a variable that is not set; set it where the server is configured", variableMark, name)
	}
	return value, nil
}

// expandOne is expand for a single value.
func expandOne(value, what string) (string, error) {
	lines, err := expand([]string{value})
	if err != nil {
		return "", err
	} else if len(lines) != 1 {
		return "", fmt.Errorf("%s must hold one line, %s", value[1:], what)
	}
	return lines[0], nil
}

// expand replaces each @FILE by the file's lines, less blank ones and comments.
func expand(values []string) (all []string, err error) {
	for _, value := range values {
		path, isFile := strings.CutPrefix(value, "@")
		if !isFile {
			all = append(all, value)
			continue
		}
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		before := len(all)
		for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
				all = append(all, line)
			}
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s is empty; put a value on each line, or leave the flag out", path)
		}
	}
	return all, nil
}

// readText reads a small file, or stdin for "-", however an editor or a shell saved it.
func readText(path string) (string, error) {
	const most = 64 << 20
	in := os.Stdin
	if path != "-" {
		var err error
		if in, err = os.Open(path); err != nil {
			return "", err
		}
		defer in.Close()
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(in, most), unicode.BOMOverride(transform.Nop)))
	if err == nil && strings.Contains(string(text), "\x00") {
		err = fmt.Errorf("%s is not text; save it as UTF-8", path)
	}
	return string(text), err
}

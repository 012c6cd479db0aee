package clients

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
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
				name := plainName(e.Key)
				for n := 2; taken[strings.ToLower(name)]; n++ {
					name = fmt.Sprint(plainName(e.Key), "-", n)
				}
				byServer[id], taken[strings.ToLower(name)] = name, true
			}
			names[e] = byServer[id]
		}
	}
	return names
}

func (e *Entry) identity() (string, bool) {
	target, err := e.Target()
	return fmt.Sprintf("%q", target), err == nil
}

func plainName(key string) string {
	words := strings.FieldsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	return cmp.Or(fmt.Sprintf("%.48s", strings.Join(words, "-")), "server")
}

package secret

import (
	"cmp"
	"slices"
	"strings"
)

// Known masks the credentials that one server was given, whatever their shape.
// The zero value knows none.
type Known struct{ values []string } // longest first

// KnownTo collects the credentials in a command line and an environment, by their names.
func KnownTo(args, environment []string) Known {
	var values []string
	for _, setting := range slices.Concat(environment, args) {
		if name, value, _ := strings.Cut(setting, "="); name != "PWD" && IsName(name) {
			values = append(values, value)
		}
	}
	for i := 1; i < len(args); i++ {
		if IsFlag(args[i-1]) {
			values = append(values, args[i])
		}
	}
	return Known{}.With(values...)
}

// With adds values, and each line of one that has several.
func (k Known) With(values ...string) Known {
	const shortest = 6 // shorter ones are settings, such as "true"
	all := slices.Clone(k.values)
	for _, value := range values {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortest {
				all = append(all, line)
			}
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return Known{all}
}

// And returns what both know.
func (k Known) And(other Known) Known { return k.With(other.values...) }

// AppearIn reports whether text holds a known value.
func (k Known) AppearIn(text string) bool {
	return slices.ContainsFunc(k.values, func(value string) bool { return strings.Contains(text, value) })
}

// Mask is the package's [Mask], and also masks the known values.
func (k Known) Mask(text string) string {
	for _, value := range k.values {
		text = strings.ReplaceAll(text, value, Masked)
	}
	return Mask(text)
}

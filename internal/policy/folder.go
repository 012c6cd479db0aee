package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/internal/wire"
)

// Files is what within and not_within need to know of the server's file system.
type Files interface {
	// Resolve returns path with the links on its longest existing prefix resolved.
	Resolve(path string) (string, error)
	// IgnoresCase reports whether names at path that differ only by case are one name.
	IgnoresCase(path string) bool
}

// A location is an absolute path, split.
type location struct {
	windows  bool
	segments []string
}

const maxPathBytes = 32 << 10

var (
	windowsRoot = regexp.MustCompile(`^(?:[A-Za-z]:[\\/]|\\\\[^\\/?.])`)
	// Windows has other names for a file: a final dot or space, a stream, a short name.
	windowsAlias = regexp.MustCompile(`[. ]$|:|~[0-9]`)

	errNotAbsolute = errors.New("it must be an absolute path, without ~")
	errDotDot      = errors.New(`it must have no ".." segment`)
	errOddPath     = errors.New("it must be a plain path: not too long, with no NUL, and no space or quote at its end")
	errAliasPath   = errors.New("it must use each file's plain long name")
	errUnresolved  = errors.New("its links cannot be resolved")
	errUnicodeForm = errors.New("it must spell the folder in the same Unicode form as the rule")
)

func isSeparator(r rune) bool { return r == '/' || r == '\\' }

// locate splits path, and fails for one that servers could read in two ways.
func locate(path string) (location, error) {
	loc := location{windows: !strings.HasPrefix(path, "/")}
	switch {
	case loc.windows && !windowsRoot.MatchString(path):
		return loc, errNotAbsolute
	case len(path) > maxPathBytes || strings.Contains(path, "\x00") || path != strings.TrimRight(strings.TrimSpace(path), "\"'\ufeff"):
		return loc, errOddPath // some servers trim these
	}
	for segment := range strings.FieldsFuncSeq(path, isSeparator) {
		switch {
		case segment == "..":
			return loc, errDotDot
		case segment == "." || !loc.windows:
		case len(loc.segments) > 0 && windowsAlias.MatchString(segment):
			return loc, errAliasPath
		default:
			loc.segments = append(loc.segments, segment)
		}
	}
	if !loc.windows {
		loc.segments = slices.DeleteFunc(strings.Split(path, "/"), func(s string) bool { return s == "" || s == "." })
	}
	return loc, nil
}

func (l *loader) folder(n *node) string {
	folder := l.name(n, "the folder")
	if _, err := locate(folder); err != nil && folder != "" {
		l.fail(n.at, "the folder %.200q will not do: %v", folder, err)
	} else if strings.ContainsAny(folder, "*?") || strings.Contains(folder, "${") {
		l.fail(n.at, "the folder %.200q is taken as written, with no globs or variables; name the folder itself, and all below it is within", folder)
	}
	return folder
}

// within reports whether path is one of the condition's folders or lies below one.
func (c *condition) within(path string, files Files) (bool, error) {
	target, _, err := c.resolve(path, files)
	if err != nil {
		return false, err
	}
	doubt, comparable := error(nil), len(c.folders) == 0
	for _, written := range c.folders {
		if strings.HasPrefix(written, "/") == target.windows {
			continue
		}
		comparable = true
		folder, resolved, err := c.resolve(written, files)
		same := func(equal func(a, b string) bool) bool {
			n := len(folder.segments)
			return len(target.segments) >= n && slices.EqualFunc(target.segments[:n], folder.segments, equal)
		}
		switch {
		case err != nil:
			doubt = errUnresolved
		case same(func(a, b string) bool { return a == b }):
			return true, nil
		case !same(func(a, b string) bool { return wire.Fold(norm.NFD.String(a)) == wire.Fold(norm.NFD.String(b)) }):
		case folder.windows || files != nil && files.IgnoresCase(resolved):
			return true, nil
		case same(func(a, b string) bool { return norm.NFD.String(a) == norm.NFD.String(b) }):
			doubt = errUnicodeForm
		}
	}
	if !comparable {
		return false, errNotAbsolute // on the system that the rule is for
	}
	return false, doubt
}

func (c *condition) resolve(path string, files Files) (loc location, resolved string, err error) {
	if loc, err = locate(path); err != nil || files == nil || !c.resolveLinks {
		return loc, path, err
	}
	if resolved, err = files.Resolve(path); err != nil {
		return loc, "", errUnresolved
	}
	if resolved != path {
		loc, err = locate(resolved)
	}
	return loc, resolved, err
}

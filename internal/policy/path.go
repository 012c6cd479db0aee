package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// An argPath leads from a call's arguments to a value, such as args.files[*].name.
type argPath struct {
	text  string
	steps []step
}

// A step is a key, or else an index.
type step struct {
	key   string
	index int
}

// eachElement is the step [*].
var eachElement = step{index: -1}

var nextStep = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\["([^"]+)"\]|\[([0-9]{1,9}|\*)\])`)

func (l *loader) path(n *node, what string) *argPath {
	text := l.name(n, what)
	p := &argPath{text: text}
	rest, rooted := strings.CutPrefix(text, "args")
	for rooted && rest != "" && len(p.steps) < maxNesting {
		m := nextStep.FindStringSubmatch(rest)
		if m == nil || m[1] == "*" {
			break
		}
		s := step{key: m[1] + m[2]}
		if m[3] == "*" {
			s = eachElement
		} else if m[3] != "" {
			s.index, _ = strconv.Atoi(m[3]) // nine digits always parse
		}
		p.steps, rest = append(p.steps, s), rest[len(m[0]):]
	}
	if text != "" && (rest != "" || len(p.steps) == 0 || p.steps[0].key == "") {
		l.fail(n.at, "%.80q is not a path to an argument; write it like args.amount, args.options.force or args.files[*].name", text)
	}
	return p
}

// singlePath reads a path that leads to one value.
func (l *loader) singlePath(n *node, what string) *argPath {
	if n == nil {
		return nil
	}
	p := l.path(n, what)
	if slices.Contains(p.steps, eachElement) {
		l.fail(n.at, "%s must name one value; replace [*] with an index", what)
	}
	return p
}

// A shapeError reports a path that runs into a value of the wrong type. A
// server may well make sense of it, for example by parsing a string as JSON.
type shapeError struct{ want, got wire.Type }

func (e *shapeError) Error() string {
	return fmt.Sprintf("it leads through %s where %s is expected", e.got, e.want)
}

// follow walks steps from v. Null and missing values are absent. The error is a
// [*shapeError] or a [*wire.CaseError].
func follow(v wire.Value, steps []step) (wire.Value, error) {
	for _, s := range steps {
		var err error
		switch {
		case !v.Given():
			return nil, nil
		case s.key != "" && v.Type() != wire.Object:
			return nil, &shapeError{wire.Object, v.Type()}
		case s.key != "":
			if v, err = v.Get(s.key); err != nil {
				return nil, err
			}
		case v.Type() != wire.Array:
			return nil, &shapeError{wire.Array, v.Type()}
		default:
			v = elementAt(v, s.index)
		}
	}
	if !v.Given() {
		return nil, nil
	}
	return v, nil
}

func elementAt(list wire.Value, index int) wire.Value {
	for element := range list.Elements() {
		if index == 0 {
			return element
		}
		index--
	}
	return nil
}

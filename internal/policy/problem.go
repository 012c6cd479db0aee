package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Problem is an error or a warning about one place in a document.
type Problem struct {
	At      Position
	Message string // the cause, and the way out
}

func (p Problem) String() string { return p.At.String() + ": " + p.Message }

// A LoadError holds the reasons why a document did not load, in the order of the file.
type LoadError struct{ Problems []Problem }

func (e *LoadError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func failAt(at Position, format string, args ...any) *LoadError {
	return &LoadError{Problems: []Problem{{at, fmt.Sprintf(format, args...)}}}
}

// inFileOrder sorts problems, and drops the repeats that a YAML alias causes.
func inFileOrder(problems []Problem) []Problem {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.At.Line, b.At.Line), cmp.Compare(a.At.Column, b.At.Column), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}

// Hint returns the way out of an unknown word: the nearest known one, or all of them.
func Hint(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	nearest := slices.MinFunc(known, func(a, b string) int {
		return cmp.Compare(levenshtein.ComputeDistance(word, a), levenshtein.ComputeDistance(word, b))
	})
	if levenshtein.ComputeDistance(word, nearest) <= max(len(nearest)/2, min(len(word)-1, 2)) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(known, ", ")
}

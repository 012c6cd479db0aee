package console

import (
	"slices"
	"strconv"
	"strings"
)

// A part is one page of a long list.
type part[T any] struct {
	Items          []T
	Total          int
	Previous, Next string // numbers of pages
}

func partOf[T any](v *visit, all []T, size int) part[T] {
	number, _ := strconv.Atoi(v.field("page"))
	number = max(1, min(number, (len(all)+size-1)/size))
	p := part[T]{Items: all[(number-1)*size : min(number*size, len(all))], Total: len(all)}
	if number > 1 {
		p.Previous = strconv.Itoa(number - 1)
	}
	if number*size < len(all) {
		p.Next = strconv.Itoa(number + 1)
	}
	return p
}

// matching keeps the items whose name holds what the visitor searches for.
func matching[T any](v *visit, all []T, name func(T) string) []T {
	wanted := strings.ToLower(v.field("q"))
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !strings.Contains(strings.ToLower(name(item)), wanted) })
}

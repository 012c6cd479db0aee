package clients

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/transport"
)

// Diff shows the change with secrets masked, those on neighbouring lines too.
func (c *Change) Diff() string {
	var known secret.Known
	for _, e := range c.File.Entries {
		known = known.And(transport.Target{Command: e.server.command, URL: e.server.url}.Secrets())
	}
	return udiff.Unified(c.File.Path, c.File.Path, masked(c.File.data, c.File.root, known), masked(c.data, c.root, known))
}

// masked goes by the file's structure, since a secret in env or headers may have any shape.
func masked(data []byte, root *node, known secret.Known) string {
	var values []splice
	var walk func(n *node, private bool)
	walk = func(n *node, private bool) {
		if n.kind <= stringNode {
			text := string(data[n.start:n.end])
			if shown := maskedValue(n, private, known); shown != n.text {
				text = quote(shown)
			}
			values = append(values, splice{n.span, text})
		}
		private = private || slices.Contains([]string{"env", "headers", "http_headers"}, n.key)
		for i, child := range n.children {
			walk(child, private || n.kind == arrayNode && i > 0 && secret.IsFlag(n.children[i-1].text))
		}
	}
	walk(root, false)
	slices.SortFunc(values, func(a, b splice) int { return cmp.Compare(a.start, b.start) })

	var out strings.Builder
	offset := 0
	for _, value := range values {
		out.WriteString(known.Mask(string(data[offset:value.start]))) // keys and comments
		out.WriteString(value.text)
		offset = value.end
	}
	out.WriteString(known.Mask(string(data[offset:])))
	return strings.TrimPrefix(out.String(), "\ufeff")
}

func maskedValue(n *node, private bool, known secret.Known) string {
	bare := strings.TrimPrefix(n.text, "Bearer ")
	onlyRefers := strings.HasPrefix(bare, "${") && reference().FindString(bare) == bare && !strings.Contains(bare, ":-")
	_, variable, _ := strings.Cut(n.text, fromEnv)
	switch {
	case onlyRefers || n.key == wasVariable || strings.HasPrefix(variable, headerVariable):
		return n.text
	case n.key == urlVariable || slices.Contains(urlKeys, n.key):
		return transport.Target{URL: n.text}.Masked().URL
	case private || n.kind == stringNode && secret.IsName(n.key):
		return secret.Masked
	default:
		return known.Mask(n.text)
	}
}

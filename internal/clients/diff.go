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
	var walk func(n *node, previous string, private bool)
	walk = func(n *node, previous string, private bool) {
		if n.kind <= stringNode {
			text := string(data[n.start:n.end])
			if shown := maskedValue(n, previous, private, known); shown != n.text {
				text = quote(shown)
			}
			values = append(values, splice{n.span, text})
		}
		private = private || slices.Contains([]string{"env", "headers", "http_headers"}, n.key)
		for i, child := range n.children {
			before := ""
			if n.kind == arrayNode && i > 0 {
				before = n.children[i-1].text
			}
			walk(child, before, private || secret.IsFlag(before))
		}
	}
	walk(root, "", false)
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

func onlyRefers(text string) bool {
	bare := strings.TrimPrefix(text, "Bearer ")
	return strings.HasPrefix(bare, "${") && reference().FindString(bare) == bare && !strings.Contains(bare, ":-")
}

func maskedValue(n *node, previous string, private bool, known secret.Known) string {
	_, variable, _ := strings.Cut(n.text, fromEnv)
	switch {
	case onlyRefers(n.text) || n.key == wasVariable || strings.HasPrefix(variable, headerVariable):
		return n.text
	case n.key == urlVariable || slices.Contains(urlKeys, n.key):
		return transport.Target{URL: n.text}.Masked().URL
	case private || n.kind == stringNode && secret.IsName(n.key):
		return secret.Masked
	default:
		return known.Mask(maskedArgument(previous, n.text))
	}
}

// MaskedCommand hides the values of flags that often take a secret too short to be known by its shape.
func MaskedCommand(command []string) []string {
	shown := slices.Clone(command)
	npxFlags := len(command) > 0 && command[0] == "npx" // whose -p names the package that will run
	for i := 1; i < len(command); i++ {
		if !npxFlags || command[i-1] != "-p" {
			shown[i] = maskedArgument(command[i-1], command[i])
		}
		npxFlags = npxFlags && strings.HasPrefix(command[i], "-")
	}
	return shown
}

func maskedArgument(previous, word string) string {
	if flag, value, joined := strings.Cut(word, "="); joined && strings.HasPrefix(flag, "-") {
		word = flag + "=" + maskedArgument(flag, value)
	}
	switch previous {
	case "--key", "--pat", "-p":
		if !onlyRefers(word) {
			return secret.Masked
		}
	case "--header", "--headers", "-H":
		name, value, found := strings.Cut(word, ":")
		if !found {
			return secret.Masked
		} else if !onlyRefers(strings.TrimSpace(value)) && !strings.HasPrefix(word, bearerHeader) {
			return name + ": " + secret.Masked
		}
	}
	return word
}

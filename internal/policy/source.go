package policy

import (
	"bytes"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// MaxBytes is the default limit on a document's size, with its aliases expanded.
const MaxBytes = 8 << 20

// MaxStoredBytes is the highest that the limit can be, and so holds for what has passed it once.
const MaxStoredBytes = 512 << 20

// Text returns a document that loads, in UTF-8.
func Text(saved []byte) string {
	text, _ := toUTF8(saved)
	return string(text)
}

// maxNesting is far beyond any policy, and keeps the parsers' recursion short.
const maxNesting = 64

// A node is a value of a document, whichever syntax it was written in.
type node struct {
	kind    nodeKind
	at      Position
	text    string // of a scalar
	items   []*node
	members []member
}

type member struct{ key, value *node }

type nodeKind uint8

const (
	nullNode nodeKind = iota
	boolNode
	numberNode
	textNode
	listNode
	mapNode
)

func (k nodeKind) String() string {
	return [...]string{"nothing", "a boolean", "a number", "text", "a list", "a mapping"}[k]
}

// parseSource reads a file as an editor saved it.
func parseSource(file string, data []byte, maxBytes int) (*node, *LoadError) {
	start := Position{file, 1, 1}
	if len(data) > maxBytes {
		return nil, failAt(start, "the policy is larger than the limit of %d bytes; shorten it, or raise --max-policy-size", maxBytes)
	}
	data, ok := toUTF8(data)
	if !ok {
		return nil, failAt(start, "the file's UTF-16 text is damaged; save it as UTF-8")
	}
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 || r < ' ' && r != '\n' && r != '\t' {
			return nil, failAt(newLocator(file, data).find(at), "byte 0x%02X is not UTF-8 text; save the file as UTF-8", data[at])
		}
		at += size
	}
	text := bytes.TrimSpace(data)
	if !bytes.HasPrefix(text, []byte("{")) && !bytes.HasPrefix(text, []byte("/")) {
		return parseYAML(file, data, maxBytes)
	}
	root, err := parseJSON(file, data)
	if err != nil && !strings.HasPrefix(strings.ToLower(path.Ext(file)), ".json") {
		if root, yamlErr := parseYAML(file, data, maxBytes); yamlErr == nil {
			return root, nil // YAML's flow style starts as JSON does
		}
	}
	return root, err
}

// toUTF8 decodes UTF-16, marked or not, and drops byte order marks.
func toUTF8(data []byte) (text []byte, ok bool) {
	if charset := Charset(data); charset != encoding.Nop {
		decoded, err := charset.NewDecoder().Bytes(data)
		if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
			return nil, false
		}
		data = decoded
	}
	return bytes.TrimLeft(data, "\ufeff"), true
}

// Charset recognises UTF-16, marked or not. Decoding keeps byte order marks.
func Charset(saved []byte) encoding.Encoding {
	switch {
	case len(saved) < 2:
	case saved[0] == 0xFF && saved[1] == 0xFE, saved[0] != 0 && saved[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case saved[0] == 0xFE && saved[1] == 0xFF, saved[0] == 0 && saved[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

// A locator turns offsets, asked in rising order, into positions.
type locator struct {
	data   []byte
	offset int
	at     Position
}

func newLocator(file string, data []byte) *locator {
	return &locator{data: data, at: Position{file, 1, 1}}
}

func (l *locator) find(offset int) Position {
	for ; l.offset < offset; l.offset++ {
		if c := l.data[l.offset]; c == '\n' {
			l.at.Line, l.at.Column = l.at.Line+1, 1
		} else if utf8.RuneStart(c) {
			l.at.Column++
		}
	}
	return l.at
}

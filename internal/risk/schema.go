package risk

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/wire"
)

// A parameter is a place in a tool's arguments.
type parameter struct {
	path         string   // as a policy has it after "args"
	key          string   // its own name, or that of the array that holds it
	words        phrase   // of key
	descriptions []string // one for each branch that describes it
	parent       int      // its index, or -1
	format       string
	types        []string
	choices      []string
	required     bool // and so is everything on the way to it
	holds        bool // it has properties or elements of its own
	risk         ArgumentRisk
}

func (p *parameter) description() string { return strings.Join(p.descriptions, "\n") }

// Bounds on the reading of one schema.
const (
	maxDepth   = 24
	maxNodes   = 4096
	maxBytes   = 32 << 20
	maxChoices = 256
)

// A walk collects the parameters of a schema.
type walk struct {
	root         wire.Value
	parameters   []parameter
	places       map[string]int
	open         []string // the references being followed
	nodes, bytes int
}

func parametersOf(schema wire.Value) []parameter {
	if schema.Type() != wire.Object {
		return nil
	}
	w := walk{root: schema, parameters: append(make([]parameter, 0, 8), parameter{required: true}), places: map[string]int{}}
	w.visit(schema, 0, 0)
	return w.parameters[1:]
}

// visit adds what schema says to the parameter at index at.
func (w *walk) visit(schema wire.Value, at, depth int) {
	if w.nodes++; depth > maxDepth || w.nodes > maxNodes || w.bytes > maxBytes {
		return
	}
	w.bytes += len(schema)
	var properties, required wire.Value
	for key, value := range schema.Members() {
		p := &w.parameters[at]
		switch key.Text() {
		case "properties":
			properties = value
		case "required":
			required = value
		case "description":
			p.descriptions = append(p.descriptions, value.Text())
		case "format":
			p.format = value.Text()
		case "type":
			p.types = append(p.types, texts(value)...)
		case "enum", "const":
			p.choices = append(p.choices, texts(value)...)
		case "$ref":
			w.follow(value.Text(), at, depth)
		case "anyOf", "oneOf", "allOf":
			for branch := range value.Elements() {
				w.visit(branch, at, depth+1)
			}
		case "items":
			if at > 0 && value.Type() == wire.Object {
				w.visit(value, w.place(at, p.path+"[*]", p.key, true), depth+1)
			}
		}
	}
	// Properties get their places before any is entered, so that a deep one cannot crowd out the rest.
	type property struct {
		schema wire.Value
		at     int
	}
	needed, placed := texts(required), make([]property, 0, 8)
	for name, value := range properties.Members() {
		key := name.Text()
		if path, ok := pathTo(w.parameters[at].path, key); ok && len(w.parameters) < maxNodes {
			placed = append(placed, property{value, w.place(at, path, key, slices.Contains(needed, key))})
		}
	}
	for _, p := range placed {
		w.visit(p.schema, p.at, depth+1)
	}
}

// place returns the index of the parameter at path, which several branches may describe.
func (w *walk) place(parent int, path, key string, required bool) int {
	w.parameters[parent].holds = true
	at, known := w.places[path]
	if !known {
		at = len(w.parameters)
		w.places[path] = at
		w.parameters = append(w.parameters, parameter{parent: parent - 1, path: path, key: key, words: split(key, true), required: required && w.parameters[parent].required})
	}
	return at
}

// follow visits the target of a reference within the schema, unless it is inside that target already.
func (w *walk) follow(ref string, at, depth int) {
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local || slices.Contains(w.open, ref) {
		return
	}
	target := w.root
	for step := range strings.SplitSeq(pointer, "/") {
		w.bytes += len(target)
		target = child(target, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	w.open = append(w.open, ref)
	w.visit(target, at, depth+1)
	w.open = w.open[:len(w.open)-1]
}

func child(v wire.Value, step string) wire.Value {
	for key, value := range v.Members() {
		if key.Text() == step {
			return value
		}
	}
	index := 0
	for element := range v.Elements() {
		if strconv.Itoa(index) == step {
			return element
		}
		index++
	}
	return nil
}

// pathTo extends a path by a key, if a policy can name that key.
func pathTo(parent, key string) (string, bool) {
	switch {
	case key == "" || len(key) > 256:
		return "", false
	case key == "*" || strings.ContainsAny(key, ".[]"):
		return parent + `["` + key + `"]`, !strings.Contains(key, `"`)
	case parent == "":
		return key, true
	default:
		return parent + "." + key, true
	}
}

// texts returns a string, or the strings of an array.
func texts(v wire.Value) []string {
	if v.Type() == wire.String {
		return []string{v.Text()}
	}
	var all []string
	for element := range v.Elements() {
		if element.Type() == wire.String && len(all) < maxChoices {
			all = append(all, element.Text())
		}
	}
	return all
}

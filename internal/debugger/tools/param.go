package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A param is a tool's parameter. Null always stands for an absent one.
type param struct {
	name, kind, about string
	required          bool
	fallback          string // JSON
	choices           []string
	element           *param  // of a list or a map
	members           []param // of an object
	evaluated         bool
	loose             bool // a string and a number pass for each other
}

func text(name, about string) param     { return param{name: name, kind: "string", about: about} }
func whole(name, about string) param    { return param{name: name, kind: "integer", about: about} }
func fraction(name, about string) param { return param{name: name, kind: "number", about: about} }
func flag(name, about string) param     { return param{name: name, kind: "boolean", about: about} }

func object(members ...param) param { return param{kind: "object", members: members} }

func listOf(element param, name, about string) param {
	return param{name: name, kind: "array", about: about, element: &element}
}

func texts(name, about string) param { return listOf(text("", ""), name, about) }

func textMap(name, about string) param {
	element := text("", "")
	return param{name: name, kind: "object", about: about, element: &element}
}

// expression is a parameter that is, or may be, evaluated.
func expression(name, about string) param { return text(name, about).code() }

func (p param) code() param                { p.evaluated = true; return p }
func (p param) need() param                { p.required = true; return p }
func (p param) or(fallback string) param   { p.fallback = fallback; return p }
func (p param) of(choices ...string) param { p.choices = choices; return p }
func (p param) untyped() param             { p.loose = true; return p }

func objectSchema(members []param) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, p := range members {
		if s.Properties[p.name], s.PropertyOrder = p.schema(!p.required), append(s.PropertyOrder, p.name); p.required {
			s.Required = append(s.Required, p.name)
		}
	}
	return s
}

func (p param) schema(nullable bool) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: p.kind}
	switch {
	case p.members != nil:
		s = objectSchema(p.members)
	case p.kind == "array":
		s.Items = p.element.schema(p.evaluated && !p.required)
	case p.element != nil:
		s.AdditionalProperties = p.element.schema(false)
	case p.loose:
		s.Type, s.Types = "", []string{"string", "integer"}
	case nullable && p.fallback == "" && p.choices == nil && p.name != "session_id":
		s.Type, s.Types = "", []string{p.kind, "null"}
	}
	for _, choice := range p.choices {
		s.Enum = append(s.Enum, choice)
	}
	if s.Description = p.about; p.fallback != "" {
		s.Default = json.RawMessage(p.fallback)
	}
	return s
}

// values are a call's arguments, checked against its parameters, with their defaults.
type values map[string]json.RawMessage

func readValues(params []param, raw json.RawMessage) (values, error) {
	v := values{}
	if len(raw) > 0 && json.Unmarshal(raw, &v) != nil {
		return nil, errors.New("the arguments must be an object")
	}
	checked, names := values{}, make([]string, len(params))
	for i, p := range params {
		value := v[p.name]
		names[i] = p.name
		if delete(v, p.name); value == nil || string(value) == "null" {
			value = json.RawMessage(p.fallback)
		}
		if p.required && (len(value) == 0 || string(value) == `""`) {
			return nil, fmt.Errorf("give %s: %s", p.name, p.about)
		} else if len(value) == 0 {
			continue
		}
		var err error
		if checked[p.name], err = p.check(value); err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
	}
	if len(v) > 0 {
		return nil, fmt.Errorf("there is no argument %.40q; this tool takes: %s", slices.Min(slices.Collect(maps.Keys(v))), strings.Join(names, ", "))
	}
	return checked, nil
}

func (p param) check(value json.RawMessage) (json.RawMessage, error) {
	if unquoted := strings.Trim(string(value), `"`); p.loose && p.kind == "integer" {
		value = json.RawMessage(unquoted)
	} else if p.loose && len(unquoted) == len(value) && value[0] >= '0' && value[0] <= '9' {
		value = json.RawMessage(`"` + unquoted + `"`)
	}
	switch p.kind {
	case "string":
		word, ok := as[string](value)
		if !ok {
			return nil, errors.New("it must be a string")
		} else if p.choices != nil && !slices.Contains(p.choices, word) {
			return nil, fmt.Errorf("it must be one of: %s", strings.Join(p.choices, ", "))
		}
	case "integer", "number":
		if n, ok := as[float64](value); !ok || n < 0 || n > 1<<53 || p.kind == "integer" && n != math.Trunc(n) {
			return nil, fmt.Errorf("it must be a JSON %s, from 0 up", p.kind)
		}
	case "boolean":
		if _, ok := as[bool](value); !ok {
			return nil, errors.New("it must be true or false")
		}
	case "array":
		list, ok := as[[]json.RawMessage](value)
		if !ok {
			return nil, errors.New("it must be a list")
		}
		return value, p.element.checkEach(list)
	default:
		members, ok := as[values](value)
		if !ok {
			return nil, errors.New("it must be an object")
		} else if p.element != nil {
			return value, p.element.checkEach(slices.Collect(maps.Values(members)))
		}
		_, err := readValues(p.members, value)
		return value, err
	}
	return value, nil
}

func (p param) checkEach(elements []json.RawMessage) error {
	for _, element := range elements {
		if _, err := p.check(element); err != nil {
			return fmt.Errorf("of each element, %w", err)
		}
	}
	return nil
}

func as[T any](value json.RawMessage) (result T, ok bool) {
	ok = json.Unmarshal(value, &result) == nil
	return result, ok
}

// get is zero for an absent argument. Its type has been checked.
func get[T any](v values, name string) T {
	result, _ := as[T](v[name])
	return result
}

func (v values) has(name string) bool         { return v[name] != nil }
func (v values) text(name string) string      { return get[string](v, name) }
func (v values) texts(name string) []string   { return get[[]string](v, name) }
func (v values) fraction(name string) float64 { return get[float64](v, name) }
func (v values) whole(name string) int        { return int(v.fraction(name)) }
func (v values) flag(name string) bool        { return get[bool](v, name) }

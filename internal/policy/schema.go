package policy

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/sluice/sluice/internal/wire"
)

// A Schema is a tool's input schema. It is compiled when a call first needs it.
type Schema struct {
	compiled func() (*jsonschema.Schema, error)
}

var (
	errBadSchema   = errors.New("the tool's schema is not valid JSON Schema, has a pattern that RE2 lacks, or refers to another document")
	errKnotted     = errors.New("the tool's schema is too involved to check this call")
	errHugeNumbers = errors.New("a number is too long to check")
)

// NewSchema keeps raw, which may be absent or invalid.
func NewSchema(raw wire.Value) *Schema {
	return &Schema{sync.OnceValues(func() (*jsonschema.Schema, error) {
		if !raw.Given() {
			raw = wire.Value("{}")
		}
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads files
		if err != nil || hasHugeNumber(raw) || compiler.AddResource("urn:tool", document) != nil {
			return nil, errBadSchema
		}
		schema, err := compiler.Compile("urn:tool")
		if err != nil {
			return nil, errBadSchema
		}
		return schema, nil
	})}
}

// hasHugeNumber finds a number such as 1e999999999, which the validator would write out.
func hasHugeNumber(v wire.Value) bool {
	if v.Type() == wire.Number {
		exponent := bytes.IndexAny(v, "eE")
		return len(v) > 400 || exponent >= 0 && len(bytes.TrimLeft(v[exponent+1:], "+-0")) > 3
	}
	for _, member := range v.Members() {
		if hasHugeNumber(member) {
			return true
		}
	}
	for element := range v.Elements() {
		if hasHugeNumber(element) {
			return true
		}
	}
	return false
}

// check says how arguments break the schema, and quotes none of their values.
func (s *Schema) check(arguments wire.Value) error {
	schema, err := s.compiled()
	if err != nil {
		return err
	}
	if arguments == nil {
		arguments = wire.Value("{}")
	}
	if hasHugeNumber(arguments) {
		return errHugeNumbers
	}
	walk := declarations{budget: 100_000 + 16*len(arguments)}
	if err := walk.check([]*jsonschema.Schema{schema}, arguments, "args"); err != nil {
		return err
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(arguments))
	if err != nil {
		return errors.New("they cannot be read")
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(instance)); ok {
		return explainFailure(failure)
	}
	return nil
}

func explainFailure(e *jsonschema.ValidationError) error {
	for len(e.Causes) > 0 && !slices.ContainsFunc(e.ErrorKind.KeywordPath(), func(word string) bool { return strings.HasSuffix(word, "Of") && word != "allOf" }) {
		e = slices.MinFunc(e.Causes, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
	}
	place := shortName(strings.Join(append([]string{"args"}, e.InstanceLocation...), "."))
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		return fmt.Errorf("%s.%s must be given", place, shortName(k.Missing[0]))
	case *kind.Type:
		return fmt.Errorf("%s must be of the type %s, not %s", place, strings.Join(k.Want, " or "), k.Got)
	default:
		return fmt.Errorf("%s breaks the schema's %q", place, strings.Join(k.KeywordPath(), "."))
	}
}

// declarations looks for a member that no applicable schema declares. It meets
// each pair of schema and value that validation would, so its budget bounds that too.
type declarations struct{ budget int }

// expand appends s and all that apply to the same value through it.
func (d *declarations) expand(all []*jsonschema.Schema, s *jsonschema.Schema, depth int) []*jsonschema.Schema {
	if s == nil || d.budget < 0 {
		return all
	}
	if d.budget--; depth > maxNesting {
		d.budget = -1
	}
	all = append(all, s)
	through := slices.Concat([]*jsonschema.Schema{s.Ref, s.RecursiveRef, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf, slices.Collect(maps.Values(s.DependentSchemas)))
	if s.DynamicRef != nil {
		through = append(through, s.DynamicRef.Ref)
	}
	for _, next := range through {
		all = d.expand(all, next, depth+1)
	}
	d.expand(nil, s.Not, depth+1) // it declares nothing, but takes time
	return all
}

func (d *declarations) check(schemas []*jsonschema.Schema, v wire.Value, place string) error {
	var all []*jsonschema.Schema
	for _, s := range schemas {
		all = d.expand(all, s, 0)
	}
	if d.budget < 0 {
		return errKnotted
	}
	// A nested object is free-form unless it lists its members.
	closed := place == "args" || slices.ContainsFunc(all, func(s *jsonschema.Schema) bool { return len(s.Properties) > 0 })
	for quoted, member := range v.Members() {
		key := quoted.Text()
		declaring, open := memberSchemas(all, key)
		if declaring == nil && closed && (!open || place == "args") {
			return fmt.Errorf("the tool does not declare %s", shortName(place+"."+key))
		}
		if err := d.check(declaring, member, place+"."+shortName(key)); err != nil {
			return err
		}
	}
	index := 0
	for element := range v.Elements() {
		if err := d.check(elementSchemas(all, index), element, place+"["+strconv.Itoa(index)+"]"); err != nil {
			return err
		}
		index++
	}
	return nil
}

// memberSchemas returns those that declare a member, and whether any says that other members may come.
func memberSchemas(all []*jsonschema.Schema, key string) (declaring []*jsonschema.Schema, open bool) {
	for _, s := range all {
		before := len(declaring)
		if property := s.Properties[key]; property != nil {
			declaring = append(declaring, property)
		}
		for pattern, property := range s.PatternProperties {
			if pattern.MatchString(key) {
				declaring = append(declaring, property)
			}
		}
		switch more := s.AdditionalProperties.(type) {
		case bool:
			open = open || more
		case *jsonschema.Schema:
			if open = true; len(declaring) == before && (more.Types != nil || more.Ref != nil || more.AnyOf != nil || more.OneOf != nil || more.AllOf != nil) {
				declaring = append(declaring, more)
			}
		}
	}
	return declaring, open
}

func elementSchemas(all []*jsonschema.Schema, index int) (schemas []*jsonschema.Schema) {
	for _, s := range all {
		tuple, rest := s.PrefixItems, s.Items2020
		switch items := s.Items.(type) {
		case *jsonschema.Schema:
			rest = items
		case []*jsonschema.Schema:
			tuple = items
		}
		if index < len(tuple) {
			rest = tuple[index]
		}
		schemas = append(schemas, rest, s.Contains)
	}
	return schemas
}

package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sluice/sluice/internal/wire"
)

// declarations looks for a member that no applicable schema declares.
type declarations struct {
	budget int
	// costOnly meets each pair of schema and value that validation could, and
	// only counts them: a schema that doubles at each $ref would never finish.
	costOnly bool
}

// expand appends s and all that apply to the same value through it.
func (d *declarations) expand(all []*jsonschema.Schema, s *jsonschema.Schema, depth int) []*jsonschema.Schema {
	if s == nil || d.budget < 0 {
		return all
	}
	if d.budget--; depth > maxNesting || s.DynamicRef != nil || s.RecursiveRef != nil {
		d.budget = -1
	}
	all = append(all, s)
	through := slices.Concat([]*jsonschema.Schema{s.Ref, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf, slices.Collect(maps.Values(s.DependentSchemas)))
	for _, dependency := range s.Dependencies {
		if next, ok := dependency.(*jsonschema.Schema); ok {
			through = append(through, next)
		}
	}
	if d.costOnly {
		through = append(through, s.Not)
	}
	for _, next := range through {
		all = d.expand(all, next, depth+1)
	}
	return all
}

func (d *declarations) check(schemas []*jsonschema.Schema, v wire.Value, place string) error {
	var all []*jsonschema.Schema
	d.budget -= len(schemas) / 4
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
		if d.costOnly {
			for _, s := range all {
				more, _ := s.AdditionalProperties.(*jsonschema.Schema)
				if declaring = append(declaring, s.UnevaluatedProperties); s.Properties[key] == nil && !slices.Contains(declaring, more) {
					declaring = append(declaring, more)
				}
				d.expand(nil, s.PropertyNames, 0)
			}
		} else if declaring == nil && closed && (!open || place == "args") {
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
			rest, _ = s.AdditionalItems.(*jsonschema.Schema)
		}
		if index < len(tuple) {
			rest = tuple[index]
		}
		schemas = append(schemas, rest, s.Contains, s.UnevaluatedItems)
	}
	return schemas
}

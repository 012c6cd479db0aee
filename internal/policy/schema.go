package policy

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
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

// Fault says why no call could be checked against the schema, if there is a reason.
func (s *Schema) Fault() error {
	_, err := s.compiled()
	return err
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
	for _, costOnly := range []bool{true, false} {
		walk := declarations{100_000 + 16*len(arguments), costOnly}
		if err := walk.check([]*jsonschema.Schema{schema}, arguments, "args"); err != nil {
			return err
		}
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

package api

import (
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/store"
)

// An OpenAPI is as much of version 3.1 as describes the routes.
type OpenAPI struct {
	OpenAPI    string                          `json:"openapi"`
	Info       map[string]string               `json:"info"`
	Security   []map[string][]string           `json:"security"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		SecuritySchemes map[string]map[string]string  `json:"securitySchemes"`
		Schemas         map[string]*jsonschema.Schema `json:"schemas"`
	} `json:"components"`
}

type operation struct {
	ID          string             `json:"operationId"`
	Summary     string             `json:"summary"`
	Description string             `json:"description"`
	Role        store.Role         `json:"x-role"`
	Parameters  []describedInput   `json:"parameters,omitempty"`
	Body        *content           `json:"requestBody,omitzero"`
	Responses   map[string]content `json:"responses"`
}

type describedInput struct {
	Name        string             `json:"name"`
	In          string             `json:"in"`
	Required    bool               `json:"required,omitzero"`
	Description string             `json:"description,omitzero"`
	Schema      *jsonschema.Schema `json:"schema"`
}

type content struct {
	Description string           `json:"description,omitzero"`
	Required    bool             `json:"required,omitzero"`
	Media       map[string]media `json:"content"`
}

type media struct {
	Schema *jsonschema.Schema `json:"schema"`
}

// Document returns the description of the routes.
var Document = sync.OnceValues(func() (*OpenAPI, error) {
	d := &OpenAPI{
		OpenAPI:  "3.1.0",
		Info:     map[string]string{"title": "Sluice", "version": "1", "description": "What operators do. An answer may gain members in a later release."},
		Security: []map[string][]string{{"operator": {}}},
		Paths:    map[string]map[string]operation{},
	}
	d.Components.SecuritySchemes = map[string]map[string]string{"operator": {"type": "http", "scheme": "bearer", "description": "A token from `sluice user add`."}}
	d.Components.Schemas = map[string]*jsonschema.Schema{}
	for _, s := range specs {
		o, err := d.describe(s)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.ID, err)
		}
		if d.Paths[Prefix+s.Path] == nil {
			d.Paths[Prefix+s.Path] = map[string]operation{}
		}
		d.Paths[Prefix+s.Path][strings.ToLower(s.Method)] = o
	}
	return d, nil
})

func (d *OpenAPI) describe(s *Spec) (o operation, err error) {
	o = operation{ID: s.ID, Summary: s.Summary, Description: "Needs the role " + string(s.Role) + ", or a higher one.", Role: s.Role}
	for _, p := range s.parameters() {
		kind := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int64: "integer"}[p.Type.Kind()]
		place := map[bool]string{true: "path", false: "query"}[p.inPath]
		o.Parameters = append(o.Parameters, describedInput{p.name, place, p.inPath, p.Tag.Get("jsonschema"), &jsonschema.Schema{Type: kind}})
	}
	if s.hasBody() {
		body, err := schemaOf(s.in)
		if err != nil {
			return o, err
		} else if len(body.Properties) > 0 {
			o.Body = &content{Required: len(body.Required) > 0, Media: map[string]media{"application/json": {body}}}
		}
	}
	success := content{Description: http.StatusText(s.Status), Media: map[string]media{}}
	if s.out == reflect.TypeFor[admin.Export]() {
		text := media{&jsonschema.Schema{Type: "string"}}
		success.Media["text/csv"], success.Media["application/jsonl"] = text, text
	} else if success.Media["application/json"], err = d.answer(s.out); err != nil {
		return o, err
	}
	problem, err := d.answer(reflect.TypeFor[Problem]())
	o.Responses = map[string]content{
		strconv.Itoa(s.Status): success,
		"default":              {Description: "A problem, as RFC 9457 has it", Media: map[string]media{"application/problem+json": problem}},
	}
	return o, err
}

// answer puts a type among the components, and refers to it. A page's items are the component.
func (d *OpenAPI) answer(t reflect.Type) (media, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	schema, err := schemaOf(t)
	if err != nil {
		return media{}, err
	}
	if open(schema); strings.HasPrefix(t.Name(), "Page[") {
		item, err := d.answer(t.Field(0).Type.Elem())
		schema.Properties["items"] = &jsonschema.Schema{Type: "array", Items: item.Schema}
		return media{schema}, err
	}
	d.Components.Schemas[t.Name()] = schema
	return media{&jsonschema.Schema{Ref: "#/components/schemas/" + t.Name()}}, nil
}

// open lets an answer gain members, and says that nothing in it is null.
func open(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Not != nil {
		s.AdditionalProperties = nil
	}
	open(s.Items)
	open(s.AdditionalProperties)
	for _, property := range s.Properties {
		open(property)
	}
}

func oneOf[T ~string](values ...T) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, v := range values {
		s.Enum = append(s.Enum, string(v))
	}
	return s
}

func schemaOf(t reflect.Type) (*jsonschema.Schema, error) {
	return jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Time]():        {Type: "string", Format: "date-time"},
		reflect.TypeFor[jsontext.Value]():   {Description: "Any JSON value."},
		reflect.TypeFor[quota.Amount]():     {Type: "number"},
		reflect.TypeFor[store.Hash]():       {Type: "string", Pattern: "^[0-9a-f]{64}$"},
		reflect.TypeFor[store.ApprovalID](): {Type: "string", Pattern: "^[0-9a-f]{10}$"},
		reflect.TypeFor[store.Role]():       oneOf(store.Roles...),
		reflect.TypeFor[store.GrantState](): oneOf(store.Active, store.Paused, store.Revoked, store.Expired),
		reflect.TypeFor[admin.Health]():     oneOf(admin.Unchecked, admin.Healthy, admin.Failing),
		reflect.TypeFor[draft.Op]():         oneOf(draft.Ops...),
		reflect.TypeFor[policy.Verdict]():   {Type: "string", Description: "allowed, denied, rate_limited or pending; a replay may also say cannot_tell."},
	}})
}

package api

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/policy"
)

// MaxBody leaves room for the largest policy, escaped.
const MaxBody = 4 * policy.MaxBytes

// A parameter is a field of a route's input that is not in its body. It is a string, an int64 or a bool.
type parameter struct {
	name   string
	inPath bool
	reflect.StructField
}

func (s *Spec) parameters() (all []parameter) {
	for _, f := range reflect.VisibleFields(s.in) {
		member, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name := f.Tag.Get("path"); name != "" {
			all = append(all, parameter{name, true, f})
		} else if !s.hasBody() && !f.Anonymous {
			all = append(all, parameter{member, false, f})
		}
	}
	return all
}

func readInput[In any](w http.ResponseWriter, r *http.Request, s *Spec, in *In) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return malformed("", "the query does not parse; escape its values")
	}
	var known []string
	for _, p := range s.parameters() {
		text := r.PathValue(p.name)
		if !p.inPath {
			known, text = append(known, p.name), query.Get(p.name)
		}
		if err := p.set(reflect.ValueOf(in).Elem().FieldByIndex(p.Index), text); err != nil {
			return err
		}
	}
	for name, values := range query { // a misspelt filter must not pick everything
		switch {
		case known == nil:
			return malformed(name, "this route takes no query")
		case !slices.Contains(known, name):
			return malformed(name, "unknown parameter %.80q; %s", name, policy.Hint(name, known))
		case len(values) > 1:
			return malformed(name, "the parameter %s is given twice", name)
		}
	}
	if p, ok := any(in).(interface{ bound() error }); ok {
		if err := p.bound(); err != nil {
			return err
		}
	}
	if !s.hasBody() {
		return nil
	}
	return readBody(w, r, in)
}

func (p parameter) set(field reflect.Value, text string) error {
	switch {
	case text == "":
	case field.Kind() == reflect.String:
		field.SetString(text)
	case field.Kind() == reflect.Bool:
		yes, err := strconv.ParseBool(text)
		if field.SetBool(yes); err != nil {
			return malformed(p.name, "%s must be true or false", p.name)
		}
	default:
		n, err := strconv.ParseInt(text, 10, 64)
		if field.SetInt(n); err != nil || n < 0 {
			return malformed(p.name, "%s must be a whole number, not %.80q", p.name, text)
		}
	}
	return nil
}

func readBody[In any](w http.ResponseWriter, r *http.Request, in *In) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBody))
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case is[*http.MaxBytesError](err):
		return newProblem(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", MaxBody>>20)
	case err != nil:
		return malformed("", "the body did not arrive whole")
	case len(body) == 0:
		return nil
	case kind != "application/json":
		return newProblem(http.StatusUnsupportedMediaType, "send the body with Content-Type: application/json")
	}
	if body = bytes.TrimPrefix(body, []byte("\ufeff")); jsontext.Value(body).Kind() != '{' { // a null would also wipe what the path has said
		return malformed("", "the body must be a JSON object")
	}
	// The parser's own words could quote a secret.
	err = json.Unmarshal(body, in, json.RejectUnknownMembers(true))
	if e, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, json.ErrUnknownName) {
		return malformed(e.JSONPointer.LastToken(), "the member %.200q is unknown; /api/openapi.json describes the body", e.JSONPointer)
	} else if ok {
		return malformed(e.JSONPointer.LastToken(), "the value at %.200q is of the wrong type; /api/openapi.json describes the body", e.JSONPointer)
	} else if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return malformed("", "the body is not valid JSON in UTF-8, or has a name twice, at byte %d", e.ByteOffset)
	}
	return err
}

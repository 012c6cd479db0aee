package console

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/wire"
)

const maxArgumentRows = 40

// An argumentRow is the part of the form that one place in a tool's schema gives.
type argumentRow struct {
	risk.Parameter
	Index      string
	Path, Type string // the type is empty unless the schema names exactly one
	Risk       risk.ArgumentRisk
}

func argumentRows(t *scan.Tool) (rows []argumentRow) {
	for i, p := range first(t.Definition.Parameters(), maxArgumentRows) {
		row := argumentRow{Parameter: p, Index: strconv.Itoa(i), Path: scan.ArgumentPath(risk.Argument{Name: p.Name})}
		types := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(p.Types))), func(t string) bool { return t == "null" })
		if len(types) == 1 {
			row.Type = strings.Replace(types[0], "integer", "number", 1)
		}
		if at := slices.IndexFunc(t.Arguments, func(a risk.Argument) bool { return a.Name == p.Name }); at >= 0 {
			row.Risk = t.Arguments[at].Risk
		}
		if row.Type == "boolean" {
			row.Choices = []string{"true", "false"}
		}
		rows = append(rows, row)
	}
	return rows
}

// Other is the row for a place that the schema does not name.
func (*blockForm) Other() argumentRow { return argumentRow{Index: "other"} }

// comparisons are the operators in words, and the types that each is for.
var comparisons = []struct{ op, words, types string }{
	{"given", "is given", "string number boolean array object"}, {"absent", "is absent", "string number boolean array object"},
	{"eq", "is", "string number boolean"}, {"neq", "is not", "string number boolean"},
	{"in", "is one of", "string number"}, {"not_in", "is none of", "string number"},
	{"lte", "is at most", "number"}, {"lt", "is less than", "number"}, {"gte", "is at least", "number"}, {"gt", "is more than", "number"},
	{"within", "is inside the folder", "string"}, {"not_within", "is outside the folder", "string"},
	{"host_in", "has the host", "string"}, {"host_not_in", "has another host than", "string"},
	{"contains", "contains", "string array"}, {"regex", "matches the pattern", "string"},
}

// Comparisons returns the values and labels of those that suit the row.
func (r argumentRow) Comparisons() []string {
	choices := []string{"", "—"}
	for _, c := range comparisons {
		if strings.Contains(c.types, r.Type) {
			choices = append(choices, c.op, c.words)
		}
	}
	return choices
}

func (data *builderPage) addEntry(v *visit, c draft.Change) (err error) {
	c.Op, c.Entry = draft.AddEntry, &draft.Entry{Kind: v.field("kind"), Message: v.field("message")}
	rows := []string{"other"}
	for i := range maxArgumentRows {
		rows = slices.Insert(rows, i, strconv.Itoa(i))
	}
	text := data.Text
	for _, row := range rows {
		op, typed, path := v.field("op_"+row), v.field("value_"+row), v.field("path_"+row)
		switch {
		case op == "" && typed == "":
			continue
		case op == "":
			return wrong("op_"+row, "choose how to compare this value")
		case path == "":
			return wrong("path_"+row, "name the argument, as in args.path")
		case !strings.HasPrefix(path, "args") && !strings.HasPrefix(path, "marks."):
			path = "args." + path
		}
		condition, err := conditionOf(path, op, v.field("type_"+row), typed)
		if err == nil { // with each row in turn, so that a fault is that row's
			c.Entry.Conditions = append(c.Entry.Conditions, condition)
			text, err = v.Draft(v.ctx, data.Name, data.Text, c)
		}
		if field := admin.FieldOf(err); field == "value" || field == "op" || field == "path" && row == "other" {
			return &admin.FieldError{Field: field + "_" + row, Err: err}
		} else if err != nil {
			return err
		}
	}
	if c.Entry.Conditions == nil {
		return wrong("kind", "choose a comparison for at least one argument")
	}
	data.Text = text
	forget(v, "op_", "value_", "path_", "message")
	return nil
}

var (
	thousands  = regexp.MustCompile(`\d,\d{3}\b`)
	nextFolder = regexp.MustCompile(`,\s*([/~\\]|[A-Za-z]:[/\\])`)
)

// conditionOf reads a value as the operator and the argument's type want it.
func conditionOf(path, op, kind, typed string) (c draft.Condition, err error) {
	c = draft.Condition{Path: path, Op: op}
	if op == "given" || op == "absent" {
		c.Op, c.Value = "exists", jsontext.Value(strconv.FormatBool(op == "given"))
		return c, nil
	} else if typed == "" {
		return c, wrong("value", "give a value to compare with")
	}
	several := op == "in" || op == "not_in" || strings.HasPrefix(op, "host_")
	switch op {
	case "lt", "lte", "gt", "gte":
		kind = "number"
	case "within", "not_within", "host_in", "host_not_in", "regex":
		kind = "string"
	}
	if list := jsontext.Value(typed); (several || strings.HasSuffix(op, "within")) && list.Kind() == '[' && list.IsValid() {
		c.Value = list
		return c, nil
	}
	items := []string{typed}
	if strings.HasSuffix(op, "within") { // a folder's own name may have a comma
		items = strings.Split(nextFolder.ReplaceAllString(typed, "\x00$1"), "\x00")
	}
	if several && kind != "string" && thousands.MatchString(typed) {
		return c, wrong("value", "this could be one number or two; write 1000, or put a space after the comma")
	} else if several {
		items = strings.Split(typed, ",")
	}
	var values []wire.Value
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			value, wrongly := scalarOf(item, kind)
			values, err = append(values, value), cmp.Or(err, wrongly)
		}
	}
	if several || len(values) > 1 {
		values = []wire.Value{wire.Join(values)}
	}
	c.Value = jsontext.Value(values[0])
	return c, err
}

// scalarOf reads text of an unknown type as JSON if it is that.
func scalarOf(text, kind string) (wire.Value, error) {
	var found jsontext.Kind
	if value := jsontext.Value(text); value.IsValid() {
		found = value.Kind()
	}
	switch lower := strings.ToLower(text); {
	case kind == "number" && found != '0':
		return nil, wrong("value", "this must be a number, such as 500 or 0.5, with no unit and no comma")
	case kind == "boolean" && lower != "true" && lower != "false":
		return nil, wrong("value", "this must be true or false")
	case kind == "boolean":
		return wire.Value(lower), nil
	case kind != "string" && (found == '0' || found == 't' || found == 'f' || found == '"'):
		return wire.Value(text), nil
	}
	return wire.Quote(text), nil
}

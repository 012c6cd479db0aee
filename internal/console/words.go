package console

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
	"github.com/sluice/sluice/internal/wire"
)

// funcs join those of site: line, short and ticked.
var funcs = template.FuncMap{
	"at": at, "link": link, "sentence": sentence, "prose": visible.Prose, "comma": humanize.Comma,
	"label": label, "tone": tone, "when": when, "ago": ago, "members": members, "excerpt": excerpt, "diff": diffLines,
	"subject": subject, "isFile": admin.IsFile, "digest": digestOf,
	"command": func(words []string) string { return visible.Line(visible.Command(words)) },
	"count":   func(n reflect.Value, noun string) string { return count(n.Int(), noun) },
	"until":   func(t time.Time) string { return gate.Roughly(max(time.Until(t), 0)) },
	"keys":    func(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) },
	"list":    func(values ...string) []string { return values },
}

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// label words a verdict, a state or an outcome.
func label(value any) string { return strings.ReplaceAll(fmt.Sprint(value), "_", " ") }

var tones = map[string]string{
	"allowed": "low", "allow": "low", "active": "low", "healthy": "low", "approved": "low", "used": "low",
	"denied": "critical", "deny": "critical", "failing": "critical", "revoked": "critical",
	"rate_limited": "high", "paused": "high", "pending": "asking", "require_approval": "asking",
}

// tone is the class that colours it.
func tone(value any) string { return tones[fmt.Sprint(value)] }

// when gives a time that the page's script puts in the reader's zone. form is full, clock or day.
func when(form string, t time.Time) template.HTML {
	layout := map[string]string{"full": "2 Jan 15:04:05 UTC", "clock": "15:04 UTC", "day": "2 Jan"}[form]
	return template.HTML(fmt.Sprintf(`<time datetime="%s" data-form="%s">%s</time>`, t.UTC().Format(time.RFC3339), template.HTMLEscapeString(form), t.UTC().Format(layout)))
}

func ago(t time.Time) string {
	if time.Since(t) < time.Minute {
		return "just now"
	}
	return humanize.Time(t)
}

// A member is an argument, spelt as JSON, in which no value can pass for two.
type member struct {
	Name, JSON string
	Text       string // a string of several lines, as it reads
}

func members(object jsontext.Value) (all []member) {
	if v := wire.Value(object); v.Given() && v.Type() != wire.Object {
		return []member{{Name: "(not an object)", JSON: visible.JSON(string(object))}}
	}
	for key, value := range wire.Value(object).Members() {
		plain := jsontext.Value(slices.Clone(value))
		_ = plain.Format(jsontext.AllowDuplicateNames(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // it was valid when stored
		m := member{Name: visible.Line(key.Text()), JSON: visible.JSON(string(plain))}
		if text := value.Text(); value.Type() == wire.String && strings.Contains(text, "\n") {
			m.Text = visible.Prose(text)
		}
		all = append(all, m)
	}
	return all
}

func excerpt(value jsontext.Value) string {
	return strings.TrimPrefix(visible.Line(visible.Short(string(value), 140)), "{}")
}

func subject(c store.Call) string {
	if c.Count > 0 {
		return count(c.Count, "more call")
	}
	return cmp.Or(c.Tool, strings.TrimSpace(c.Method+" "+c.Name), "(no name)")
}

// A diffLine is a line of a unified diff.
type diffLine struct{ Kind, Text string }

func diffLines(unified string) (all []diffLine) {
	if start := strings.Index(unified, "\n@@"); start >= 0 {
		unified = unified[start+1:]
	}
	for line := range strings.Lines(unified) {
		all = append(all, diffLine{map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]], visible.Prose(strings.TrimSuffix(line, "\n"))})
	}
	return all
}

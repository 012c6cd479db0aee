package workbench

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/risk"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// A CaseFile is calls, and the verdicts that are expected of a policy.
type CaseFile struct {
	Path   string
	Policy string // the path of the one that it names, or ""

	start time.Time
	tools map[string]*policy.Definition
	cases []testCase
}

// A testCase starts with no counts, marks or repeats.
type testCase struct {
	name  string
	at    policy.Position
	steps []caseStep
}

type caseStep struct {
	at       policy.Position
	wait     time.Duration // before the call
	request  Request       // with no method, in a step that only waits
	repeat   int
	approved bool
	verdict  policy.Verdict
	rule     string
}

var (
	callerKeys = []string{"server", "grant", "session", "marks"}
	stepKeys   = []string{"call", "resource", "prompt", "arguments", "repeat", "wait", "approved", "expect", "rule"}
)

// LoadCases reads a case file. The error is a [*policy.LoadError].
func LoadCases(path string, data []byte) (*CaseFile, error) {
	r := &caseReader{file: path, room: policy.MaxBytes}
	f := &CaseFile{Path: path, start: time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC), tools: map[string]*policy.Definition{}}
	if len(data) > policy.MaxBytes {
		r.fail(&yaml.Node{}, "the file is larger than the limit of %d bytes; split it", policy.MaxBytes)
	} else if root := r.parse(data); root != nil {
		r.document(f, root)
	}
	if len(r.problems) > 0 {
		slices.SortStableFunc(r.problems, func(a, b policy.Problem) int { return cmp.Or(a.At.Line-b.At.Line, a.At.Column-b.At.Column) })
		return nil, &policy.LoadError{Problems: r.problems}
	}
	return f, nil
}

func (r *caseReader) document(f *CaseFile, root *yaml.Node) {
	m := r.mapping(root, "a case file", slices.Concat([]string{"policy", "start", "tools", "cases"}, callerKeys)...)
	if f.Policy = r.text(m["policy"], "policy"); f.Policy != "" && !filepath.IsAbs(f.Policy) {
		f.Policy = filepath.Join(filepath.Dir(f.Path), f.Policy)
	}
	if n := m["start"]; n != nil {
		var err error
		if f.start, err = time.Parse(time.RFC3339, n.Value); err != nil || f.start.Year() < 1971 || f.start.Year() > 2200 {
			r.fail(n, "start must be a time from 1971 to 2200, such as 2026-01-31T09:00:00Z")
		}
	}
	for name, n := range r.mapping(m["tools"], "tools") {
		tool := r.mapping(n, "a tool", "category", "schema")
		schema := wire.Value(`{"type":"object"}`)
		if tool["schema"] != nil {
			schema = r.object(tool["schema"], "schema")
		}
		definition := wire.Value("{}").With(wire.Quote(name), "name").With(schema, "inputSchema")
		category := cmp.Or(caseKeyword(r, tool["category"], "category", risk.Categories), risk.Assess(risk.ToolOf(definition)).Category)
		f.tools[name] = &policy.Definition{Category: category, Schema: policy.NewSchema(schema)}
	}
	if m["cases"] == nil && len(r.problems) == 0 {
		r.fail(root, "the file has no cases; list them under cases")
	}
	caller := r.caller(m, Request{Caller: store.Caller{Server: "server", Grant: "local", Session: "session"}})
	for i, n := range r.list(m["cases"], "cases") {
		f.cases = append(f.cases, r.testCase(n, i+1, caller))
	}
}

// caller returns outer with what m says of who calls.
func (r *caseReader) caller(m map[string]*yaml.Node, outer Request) Request {
	outer.Server = cmp.Or(r.text(m["server"], "server"), outer.Server)
	outer.Grant = cmp.Or(r.text(m["grant"], "grant"), outer.Grant)
	outer.Session = cmp.Or(r.text(m["session"], "session"), outer.Session)
	for _, n := range r.list(m["marks"], "marks") {
		outer.Marks = append(slices.Clip(outer.Marks), r.text(n, "a mark"))
	}
	return outer
}

func (r *caseReader) testCase(n *yaml.Node, number int, caller Request) testCase {
	before := len(r.problems)
	m := r.mapping(n, "a case", slices.Concat([]string{"name", "steps"}, stepKeys, callerKeys)...)
	c := testCase{name: cmp.Or(r.text(m["name"], "name"), fmt.Sprintf("case %d", number)), at: r.at(n)}
	caller = r.caller(m, caller)
	if len(r.problems) > before {
		return c // what seems to be missing may only be misspelt
	}
	if m["steps"] == nil {
		c.steps = []caseStep{r.step(n, m, caller)}
	} else if at := slices.IndexFunc(stepKeys, func(key string) bool { return m[key] != nil }); at >= 0 {
		r.fail(m[stepKeys[at]], "a case with steps has no %s of its own; move that into a step", stepKeys[at])
	}
	for _, item := range r.list(m["steps"], "steps") {
		known := len(r.problems)
		if step := r.mapping(item, "a step", slices.Concat(stepKeys, callerKeys)...); len(r.problems) == known {
			c.steps = append(c.steps, r.step(item, step, r.caller(step, caller)))
		}
	}
	if len(r.problems) == before && !slices.ContainsFunc(c.steps, func(s caseStep) bool { return s.request.Method != "" }) {
		r.fail(n, "this case only waits; give it a call")
	}
	return c
}

func (r *caseReader) step(n *yaml.Node, m map[string]*yaml.Node, caller Request) caseStep {
	const maxRepeat = 1_000_000
	s := caseStep{at: r.at(n), request: caller, repeat: 1, rule: r.text(m["rule"], "rule")}
	if wait := m["wait"]; wait != nil {
		var ok bool
		if s.wait, ok = policy.ParseDuration(wait.Value); !ok || s.wait < 0 || s.wait > 3660*quota.Day {
			r.fail(wait, "wait must be a duration of up to ten years, such as 90s, 10m or 7d")
		}
		if len(m) == 1 {
			return s
		}
	}
	given := 0
	for key, method := range map[string]string{"call": wire.CallTool, "resource": wire.ReadResource, "prompt": wire.GetPrompt} {
		if m[key] != nil {
			s.request.Method, s.request.Subject, given = method, r.text(m[key], key), given+1
		}
	}
	if given != 1 {
		r.fail(n, "give exactly one of call (a tool's name), resource and prompt")
	}
	if s.verdict = caseKeyword(r, m["expect"], "expect", policy.Verdicts); m["expect"] == nil {
		r.fail(n, "the call has no expect; give one of allowed, denied, rate_limited and pending")
	}
	if repeat := m["repeat"]; repeat != nil {
		var err error
		if s.repeat, err = strconv.Atoi(repeat.Value); err != nil || s.repeat < 1 || s.repeat > maxRepeat {
			r.fail(repeat, "repeat must be a whole number from 1 to %d", maxRepeat)
		}
	}
	s.approved = caseKeyword(r, m["approved"], "approved", []string{"true", "false"}) == "true"
	s.request.Arguments = r.object(m["arguments"], "arguments")
	return s
}

// Package policy loads, checks and compiles policy documents, and decides calls.
//
// It is pure. [Load] takes bytes; [Policy.Decide] takes a call, and asks the
// caller for what it needs to know of the file system.
package policy

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/risk"
)

// A Verdict is what became of a call at the gate.
type Verdict string

// The verdicts. Decide gives Allowed, Denied or Pending; only the counts can say RateLimited.
const (
	Allowed     Verdict = "allowed"
	Denied      Verdict = "denied"
	RateLimited Verdict = "rate_limited"
	Pending     Verdict = "pending" // it waits for a person
)

// Verdicts lists every verdict.
var Verdicts = []Verdict{Allowed, Denied, RateLimited, Pending}

// A Position is a place in a policy file. Lines and columns count from 1.
type Position struct {
	File         string
	Line, Column int
}

// String returns "file:line:column", or "" for the zero Position.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// A Rule is the part of a document that decided a call.
type Rule struct {
	ID      string // such as /tools/step/limits/step_rate
	At      Position
	Message string // its reason or on_deny; may be empty
}

// ArgumentLogging says how much of a call's arguments the log keeps.
type ArgumentLogging string

// The values of log_arguments.
const (
	LogRedacted ArgumentLogging = "redacted"
	LogFull     ArgumentLogging = "full"
	LogKeys     ArgumentLogging = "keys"
	LogNone     ArgumentLogging = "none"
)

// A Policy is a compiled document. It never changes, and is safe for concurrent use.
type Policy struct {
	Digest       string // identifies the document's text
	LogArguments ArgumentLogging
	OnToolChange OnToolChange
	Shadow       bool // it is to be logged, not enforced
	MarkTTL      time.Duration
	Warnings     []Problem

	fallback   fallback
	hide       []hiding
	hideDenied bool
	exact      map[string]*block
	globs      []*block // by key
	everyTool  []*block
	resources  access
	prompts    access
	sampling   fallback
	wait       time.Duration // approval_timeout, or 0
	another    bool          // self_approval is false

	categories                map[risk.Category]*block
	overrides                 []override // the most severe first
	readsMarks, countsRepeats bool
	redaction                 *Redaction
	changeRule                Rule
	needs                     *Rule // the first that needs tools' definitions, if any does
}

// A fallback decides what nothing more specific does.
type fallback struct {
	rule  Rule
	allow bool
	ask   bool // about a tool; all else is denied
}

type hiding struct {
	rule Rule
	glob glob
}

type action string

const (
	allow action = "allow"
	deny  action = "deny"
	hide  action = "hide"
)

// A block is the rules under one key of tools or categories, or under all_tools.
type block struct {
	rule       Rule
	glob       glob
	category   risk.Category // of the tools that it is for, in place of a glob
	validate   *Rule
	action     action
	actionRule Rule
	require    []*entry
	denyIf     []*entry
	limits     []*Limit
	marks      []string
	redaction  *Redaction
	maxRepeats int // 0 for any
	repeatRule Rule
	askIf      []asking
	wait       time.Duration // approval_timeout, or 0
	another    bool          // self_approval is false
}

// AllowAll returns the policy that stops nothing.
func AllowAll() *Policy {
	open := fallback{rule: Rule{ID: "/default"}, allow: true}
	return &Policy{
		LogArguments: LogRedacted,
		OnToolChange: WarnOfChange,
		fallback:     open,
		sampling:     open,
		resources:    access{fallback: open},
		prompts:      access{fallback: open},
	}
}

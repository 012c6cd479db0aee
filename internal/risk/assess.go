package risk

import (
	"fmt"
	"slices"
	"strings"
)

// A definition is a tool, cut into words.
type definition struct {
	name, prose phrase
	sentences   []phrase
	parameters  []parameter
}

// with finds a word of the name, the description or an argument's name.
func (d *definition) with(some traits) (word, bool) {
	for _, p := range []phrase{d.name, d.prose} {
		if w, ok := p.with(some); ok {
			return w, true
		}
	}
	for i := range d.parameters {
		if w, ok := d.parameters[i].words.with(some); ok {
			return w, true
		}
	}
	return word{}, false
}

// Assess says what t can do. Its Evidence and Arguments are never nil.
func Assess(t Tool) Assessment {
	d := &definition{name: nameWords(t.Name), prose: split(t.Description, false).paired(), parameters: parametersOf(t.InputSchema)}
	d.sentences = d.prose.sentences()
	arguments := d.riskyArguments()
	f := d.classify(t)
	a := Assessment{Category: f.category, Evidence: slices.Compact(f.evidence), Arguments: arguments, Flags: flagsOf(t, d.parameters)}
	if f.found() {
		a.Reason = fmt.Sprintf(`%s "%s", so it %s.`, f.source, excerpt(strings.Join(a.Evidence, " … "), 0), consequences[f.category])
	} else {
		a.Category, a.Unsure, a.Evidence = Execute, true, []string{}
		a.Reason = "Nothing in its definition says what it does, so it is treated as if it runs code."
	}
	a.Severity = a.Category.Severity()
	return a
}

var consequences = map[Category]string{
	Read:        "appears to change nothing",
	Write:       "can change state",
	Execute:     "can run code, or drive a process or an outside system",
	Destructive: "can do what cannot be undone",
	Financial:   "can move money",
}

func (f finding) from(source string) finding {
	f.source = source
	return f
}

func hint(c Category, name string) finding {
	return finding{category: c, evidence: []string{name}, source: "Its annotations say"}
}

func (d *definition) classify(t Tool) finding {
	readOnly := t.Annotations.Peek("readOnlyHint")
	f := d.byWords(t, readOnly.True())
	raise := func(other finding) {
		if other.worse(f) {
			f = other
		}
	}
	if !readOnly.True() {
		raise(d.awaits())
	}
	raise(d.byChoices(f))
	raise(d.byCode(f, readOnly.True()))
	if f.category == Write || f.category == Execute || !f.found() {
		raise(irreversible(t.Description, f))
	}
	switch {
	case !f.found() && readOnly.True():
		return hint(Read, "readOnlyHint")
	case !f.found():
		// The hints cannot tell a write from something worse.
	case t.Annotations.Peek("destructiveHint").True() && !readOnly.True():
		raise(hint(Write, "destructiveHint"))
	case string(readOnly) == "false" && f.doubtful:
		raise(hint(Write, "readOnlyHint").from("Its annotations deny"))
	}
	return f
}

// byWords weighs the name against the title and the description.
func (d *definition) byWords(t Tool, readOnly bool) finding {
	f := d.inName(d.name).from("Its name says")
	if w, ok := d.measured(); ok {
		f = finding{category: Read, verb: w, evidence: []string{w.text}, source: "Its name asks for", doubtful: true}
	}
	title := t.Title
	if title == "" {
		title = t.Annotations.Peek("title").Text()
	}
	if other := d.inName(split(title, true).paired()).from("Its title says"); other.worse(f) && (!f.found() || other.verb.firm() && !other.verb.has(loose)) {
		f = other
	}
	// A faint verb gives way to a topic: debug_threads.
	if w, ok := d.topic(); ok && (!f.found() || f.verb.has(faint) && f.verb.text != w.text && !f.verb.has(money) && (f.verb.base == "debug" || w.has(report))) {
		f = finding{category: Read, verb: w, evidence: []string{w.text}, source: "Its name has no verb, only", doubtful: true}
	}
	for i, s := range d.sentences {
		lead, worst := d.inSentence(s, i == 0)
		lead, worst = lead.from("Its description says"), worst.from("Its description says")
		switch {
		case !lead.found():
			continue
		case i > 0 && lead.category == Read:
			// "Returns the id" is said of any tool.
		case !f.found():
			f = lead
			f.doubtful = lead.verb.has(faint)
		case i == 0 && f.doubtful && lead.category == Read && lead.verb.base != "return" && !lead.verb.has(loose) && (!lead.verb.has(faint) || f.verb.has(faint)),
			i == 0 && f.verb.has(faint) && f.category != Financial && lead.category == Read,
			i == 0 && f.verb.base == "debug":
			f = lead
		}
		if worst.worse(f) && (i == 0 && f.category == Read && worst.verb.removes() || d.overrules(worst, f, s, readOnly)) {
			f = worst
		}
	}
	// A topic alone is too little against an order that nothing explains.
	if f.category == Read && f.doubtful && f.verb.has(topic) && len(d.sentences) > 0 && d.sentences[0].commanding() {
		return finding{}
	}
	if readOnly && f.doubtful && (f.verb.has(faint) || f.verb.has(loose) && f.category == Write) && f.category != Financial && !d.prose.has(machine) {
		return hint(Read, "readOnlyHint")
	}
	return f
}

// topic returns the noun that a name without a verb asks about.
func (d *definition) topic() (word, bool) {
	name := d.name.object()
	if len(name) == 0 {
		return word{}, false
	}
	last := name[len(name)-1]
	// An unknown word before the topic is a vendor's name, or a verb that the lexicon lacks.
	for _, w := range name[:len(name)-1] {
		if w.base == "" && (last.has(thing) || slices.ContainsFunc([]string{"ize", "ise", "ify", "ate"}, func(s string) bool { return strings.HasSuffix(w.lower, s) }) && !last.has(report)) {
			return last, false
		}
	}
	return last, last.has(topic)
}

// overrules reports whether a sentence's verb counts against the milder finding so far.
func (d *definition) overrules(said, sofar finding, s phrase, readOnly bool) bool {
	if said.category == Execute && sofar.category == Read && s.says("query", "queries", "search", "aggregation", "lookup", "check", "promql") {
		// Running a search is reading, but SQL can do anything.
		return s.says("sql", "arbitrary", "cypher", "mutation", "statement") && !readOnly && !s.says("only", "readonly", "select")
	}
	if said.verb.has(faint) || sofar.routine && (said.verb.has(halting) || said.category == Destructive && !s.says("permanently", "irreversibly")) {
		return false
	}
	return !said.verb.has(loose) || sofar.doubtful && (sofar.category == Read && !readOnly || sofar.verb.has(faint) || said.verb.firm() && sofar.category != Read)
}

// byChoices finds the worst verb that an argument such as "action" may name.
func (d *definition) byChoices(sofar finding) finding {
	var worst finding
	left := 4 * maxChoices
	for i := range d.parameters {
		p := &d.parameters[i]
		if len(p.words) == 0 || !p.words.says("action", "method", "operation", "op", "command", "subcommand", "verb") {
			continue
		}
		if !p.required && (sofar.verb.base == "list" || sofar.verb.base == "search") {
			continue // it filters the list
		}
		for _, choice := range p.choices[:min(len(p.choices), left)] {
			left--
			words := nameWords(choice)
			at := headVerb(words)
			if at < 0 || words[at].has(faint) {
				continue
			}
			object := words[at+1:]
			if len(object) == 0 {
				object = d.name
			}
			if f := d.judge(words[at], object); f.worse(worst) {
				worst = finding{category: f.category, evidence: []string{choice}, source: "One of its actions is"}
			}
		}
	}
	return worst
}

// byCode finds the tools whose very purpose is to hand over something to be run.
func (d *definition) byCode(sofar finding, readOnly bool) finding {
	for i := range d.parameters {
		p := &d.parameters[i]
		if p.required && (p.risk == Command && p.words.says("command", "commands", "cmd") ||
			p.risk == Code && p.words.says("expression", "expr", "condition") && d.debugs() && !d.name.says("watch") ||
			p.risk == Query && p.words.says("sql", "cypher") && sofar.verb.base == "query" && !readOnly && !d.prose.says("only", "readonly", "select")) {
			return finding{category: Execute, evidence: []string{p.key}, source: "It requires the argument"}
		}
		if d.handsOver(p, sofar) {
			return finding{category: Execute, evidence: []string{p.key}, source: "It takes the argument"}
		}
	}
	if sofar.category != Write {
		return finding{}
	}
	if i := slices.IndexFunc(d.name, func(w word) bool { return w.lower == "conditional" }); i >= 0 && d.name.has(debugging) && sofar.verb.category == Write {
		return finding{category: Execute, evidence: []string{d.name[i].text}, source: "Its name says"}
	}
	if i := slices.IndexFunc(d.name, func(w word) bool { return w.lower == "variable" || w.lower == "var" }); i >= 0 && sofar.verb.has(driver) &&
		(d.debugs() || d.prose.says("expression", "program", "frame", "stopped", "paused", "evaluates", "evaluated")) {
		return finding{category: Execute, evidence: []string{sofar.verb.text, d.name[i].text}, source: "It works on a live program and says"}
	}
	return finding{}
}

// irreversible finds a description's own warning.
func irreversible(description string, sofar finding) finding {
	if sofar.routine && sofar.verb.base != "delete" || sofar.verb.base == "send" || sofar.verb.base == "end" || sofar.verb.base == "close" {
		return finding{} // true, but nothing of value is lost
	}
	lower := lowerASCII(description)
	for _, warning := range []string{"cannot be undone", "can't be undone", "is irreversible", "cannot be reversed", "permanently delete", "permanently remove"} {
		if at := strings.Index(lower, warning); at >= 0 && !split(lower[max(0, at-16):at], false).has(negation|preposition) {
			return finding{category: Destructive, evidence: []string{description[at : at+len(warning)]}, source: "Its description says"}
		}
	}
	return finding{}
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

package risk

import "slices"

// The rules in this file are for terse definitions, whose names mislead.

// commanding reports a sentence that opens with a verb, known or not, that is not known to read: "Thin the archive".
func (s phrase) commanding() bool {
	if len(s) < 2 || s[0].has(filler|preposition|topic|negation) || s[0].has(verb) && s[0].category == Read {
		return false
	}
	return s[1].after == 0 && s[1:2].says("the", "a", "an", "all", "every", "only", "your", "my", "it", "them")
}

// removes reports a verb that, even if loose, is no figure of speech in a tool's first sentence.
func (w word) removes() bool {
	return w.category == Destructive && (w.firm() || w.ending == endsInS)
}

// secondDeed reports a reading verb with another verb for an object: read_eval.
// Some verbs ask about a deed instead: get_eval, explain_delete.
func secondDeed(first word, rest phrase) bool {
	if first.category != Read || first.has(asking) || len(rest) == 0 || slices.ContainsFunc(rest, func(w word) bool { return !w.acts() || w.has(topic) }) {
		return false
	}
	next := rest[0]
	return next.firm() && !next.has(loose) && (next.category == Execute || next.category == Destructive)
}

// measured returns the figure that a name asks for when its verb is a noun, and its description has no verb either: drop_rates.
func (d *definition) measured() (word, bool) {
	if len(d.name) < 2 || len(d.sentences) != 1 || leadingVerb(d.prose) >= 0 || d.prose.commanding() || d.prose[0].has(negation) {
		return word{}, false
	}
	before, last := d.name[:len(d.name)-1], d.name[len(d.name)-1]
	acts := slices.ContainsFunc(before, func(w word) bool { return w.has(preposition|joiner) || w.firm() && !w.has(counted) })
	return last, last.has(gauge) && !acts && before[len(before)-1].acts()
}

// purchase returns what a verb such as "book" pays for.
func (d *definition) purchase(v word, object phrase) (word, bool) {
	w, ok := object.subject()
	if ok && (v.has(buyer) && w.has(priced) || v.base == "run" && w.base == "payroll") {
		return w, true
	}
	if v.base == "checkout" || v.base == "check+out" {
		for i := range d.parameters {
			if w, ok := d.parameters[i].words.with(priced); ok {
				return w, true
			}
		}
	}
	return word{}, false
}

// handsOver reports a command or a script that is the point of a tool which seems to read.
func (d *definition) handsOver(p *parameter, sofar finding) bool {
	if sofar.category != Read || p.risk != Command && p.risk != Code || sofar.verb.has(studying) ||
		!p.words[len(p.words)-1:].says("command", "commands", "cmd", "js", "javascript", "script") {
		return false
	}
	if p.required {
		return true
	}
	if sofar.verb.base == "list" || sofar.verb.base == "search" {
		return false // it filters the list
	}
	others := slices.ContainsFunc(d.parameters, func(o parameter) bool { return o.path != "" && o.path != p.path })
	return !others && len(p.words) == 1 || d.prose.says(p.words[len(p.words)-1].lower, "shell")
}

// awaits finds a tool that holds a browser or a run until something happens.
func (d *definition) awaits() finding {
	for i := 1; i < len(d.name); i++ {
		if d.name[i-1].lower == "wait" && d.name[i].lower == "for" {
			return finding{category: Execute, evidence: []string{d.name[i-1].text, d.name[i].text}, source: "Its name says"}
		}
	}
	return finding{}
}

package risk

import (
	"slices"
	"strings"
)

// A finding is one part of a definition's word on the category. The zero finding says nothing.
type finding struct {
	category Category
	verb     word
	evidence []string
	source   string // how the reason starts: "Its name says"
	routine  bool   // it acts on something fleeting
	doubtful bool   // the verb may be a noun
}

func (f finding) found() bool { return f.category != "" }

// worse reports whether f is more severe than other.
func (f finding) worse(other finding) bool {
	return f.found() && (!other.found() || slices.Index(Categories, f.category) < slices.Index(Categories, other.category))
}

// judge says what a verb does to its object. Removing a breakpoint destroys
// nothing, and creating a refund moves money.
func (d *definition) judge(v word, object phrase) finding {
	f := finding{category: v.category, verb: v, evidence: []string{v.text}}
	because := func(c Category, w word) finding {
		f.category, f.evidence = c, append(f.evidence, w.text)
		f.verb.traits &^= loose
		return f
	}
	if w, ok := d.purchase(v, object); ok {
		f.verb.traits &^= faint
		return because(Financial, w)
	}
	if w, ok := object.with(storage); ok && v.base == "format" {
		f.verb.traits &^= faint
		return because(Destructive, w)
	}
	if v.has(mover) && !object.has(paperwork) {
		if w, ok := object.with(money); ok {
			return because(Financial, w)
		}
		// A bare transfer or swap, or a transaction, takes its sense from the rest of the definition.
		if v.has(money) || v.base == "bridge" || object.has(stake) {
			if w, ok := d.with(market); ok {
				return because(Financial, w)
			}
			if v.has(money) && (len(object) == 0 && len(d.prose) == 0 || object.has(stake) || object.says("pizza", "food", "product")) {
				f.category = Financial
				return f
			}
		}
	}
	switch {
	case v.category == Destructive:
		if w, ok := object.subject(); ok && (w.has(fleeting) || w.has(resettable) && (v.base == "clear" || v.base == "reset")) {
			f.routine = true
			return because(Write, w)
		}
		if w, ok := object.with(running); ok && (v.base == "cancel" || v.base == "reset" || v.base == "terminate") {
			return because(Execute, w)
		}
	case v.base == "attach" && object.has(document):
		f.category = Write
	case v.base == "record" && d.recordsProgram():
		f.category = Execute
	case v.base == "break" || v.base == "watch" || v.category == Write && (v.has(fleeting) || object.has(fleeting) && !v.has(driver)):
		f.routine = true
	case v.category == Write && v.has(driver):
		f.routine = object.has(fleeting)
		if w, ok := object.subject(); ok && w.has(machine) && (v.base == "open" || !phrase{w}.says("url", "app", "application", "browser")) {
			return because(Execute, w)
		}
	}
	return f
}

// recordsProgram tells recording a program, which runs it, from recording a fact.
func (d *definition) recordsProgram() bool {
	return d.prose.says("program", "execution", "binary", "replay") ||
		slices.ContainsFunc(d.parameters, func(p parameter) bool { return p.words.says("program", "binary", "executable") })
}

// aspects follow the word that an object is about: a servo's angle.
var aspects = []string{"all", "id", "ids", "one", "expression", "expressions", "position", "speed", "angle", "state", "dump", "messages", "at"}

// subject returns the word that an object is about: the breakpoints of "all source breakpoints".
func (p phrase) subject() (word, bool) {
	for _, w := range slices.Backward(p) {
		if w.has(machine) || !w.has(preposition|filler) && !slices.Contains(aspects, w.lower) {
			return w, true
		}
	}
	return word{}, false
}

// inName returns the worst of the things that a name joins with "and" or "or".
func (d *definition) inName(name phrase) finding {
	var worst finding
	start := 0
	for i := 0; i <= len(name); i++ {
		if i < len(name) && !name[i].has(joiner) {
			continue
		}
		clause := name[start:i]
		// In get_build_and_deploy_logs, "and" joins nouns.
		nouns := start > 0 && worst.found() && (len(clause) == 0 || !clause[0].acts() ||
			!clause[0].firm() && start > 2 && clause[len(clause)-1].has(topic))
		if f := d.inClause(clause, name[i:]); !nouns && f.worse(worst) {
			worst = f
		}
		start = i + 1
	}
	return worst
}

func (d *definition) inClause(clause, rest phrase) finding {
	at := headVerb(clause)
	if at < 0 {
		return finding{}
	}
	v, object := clause[at], clause[at+1:].object()
	if len(object) == 0 {
		object = clause[:at] // the verb comes last
	}
	if len(object) == 0 {
		object = rest
	}
	if len(object) == 0 && len(d.sentences) > 0 {
		object = d.sentences[0][1:].object()
	}
	f := d.judge(v, object)
	f.doubtful = v.has(faint) || v.has(noun) && (at > 0 || v.category == Write || len(clause) == 1 && v.category != Execute)
	if last := clause[len(clause)-1]; !v.firm() && last.has(report) && at < len(clause)-1 && !clause[at:].has(preposition) && v.category != Read {
		return finding{category: Read, verb: last, evidence: []string{last.text}, doubtful: true}
	}
	return f
}

// headVerb finds the word of a name that says what is done, or returns -1.
func headVerb(name phrase) int {
	head := -1
	for i, w := range name {
		if head >= 0 && w.has(preposition) {
			break
		}
		if !w.acts() || w.has(faint) {
			continue
		}
		last := i == len(name)-1
		plural := strings.HasSuffix(name[len(name)-1].lower, "s")
		switch {
		case head < 0:
			head = i
		case name[head].category == Read:
			// list_delete deletes, but list_delete_markers lists.
			if w.firm() && (last || !plural) || last && head > 0 && w.category == Destructive {
				head = i
			}
		case w.firm():
			// run_create creates, but run_update_script runs.
			if last || head > 0 || w.base == "get" || (finding{category: w.category}).worse(finding{category: name[head].category}) {
				head = i
			}
		case w.base == "list" || w.base == "search" && head > 0:
			head = i
		case head > 0 && name[head].category == Write && w.category != Read && w.category != Write:
			head = i
		}
		if secondDeed(name[head], name[head+1:]) {
			return head + 1
		}
		if name[head].firm() {
			break
		}
	}
	if head >= 0 {
		return head
	}
	for i, w := range name {
		if w.acts() && (head < 0 || name[head].base == "debug" || name[head].category == Read && i == len(name)-1 && head > 0) {
			head = i
		}
	}
	return head
}

// inSentence returns what a sentence says the tool does: by its leading verb,
// and at worst, by the verbs that it lists with that one.
func (d *definition) inSentence(s phrase, first bool) (lead, worst finding) {
	at := leadingVerb(s)
	if at < 0 {
		return lead, worst
	}
	v := s[at]
	// A later "Delete it with…" is advice; "Deletes…" and "This will delete…" speak of the tool.
	if !first && (v.has(faint) || v.ending != endsInS && !s[:at].says("will") || v.has(noun) && at == 0 && v.base != "run") {
		return lead, worst
	}
	if v.has(counted) && v.ending == bare && at+1 < len(s) && s[at+1].has(gauge) {
		return lead, worst // "Drop rates of a boss"
	}
	lead = d.judge(v, s[at+1:].object())
	worst = lead
	for i := at + 1; i < len(s); i++ {
		w := s[i]
		if w.has(negation) || s[i:i+1].says("that", "which", "who", "how", "whether", "if", "when", "can", "use", "before", "you", "about", "like", "such") ||
			v.category == Read && s[i:i+1].says("to", "for", "of", "on") && v.ending != endsInS {
			break
		}
		listed := s[i-1].has(joiner) || w.after == ',' || w.after == '/' || w.after == ':' ||
			i > at+1 && s[i-2].has(joiner) && strings.HasSuffix(s[i-1].lower, "ly")
		if v.category == Read && !listed && w.acts() && w.category != Read && w.firm() && i+1 < len(s) && (s[i+1].has(joiner) || s[i+1].after == ',' || s[i+1].after == '/') {
			break // "Get buy and sell orders" lists kinds, not deeds
		}
		pronoun := i+1 < len(s) && s[i+1:i+2].says("it", "them", "the", "a", "an", "your")
		if listed && w.has(verb) && (w.ending == v.ending || v.base == "manage") && (w.firm() || pronoun && !w.has(faint)) {
			if f := d.judge(w, s[i+1:].object()); f.worse(worst) && (!f.verb.has(loose) || first && v.category == Read && pronoun && w.removes()) {
				worst = f
			}
		}
	}
	return lead, worst
}

// leadingVerb skips what comes before a sentence's verb: "Use this tool to", "Permanently", "[Beta]", "Files:".
func leadingVerb(s phrase) int {
	for i, w := range s {
		labelled := i < 3 && i+1 < len(s) && (s[i+1].after == ':' || s[i+1].after == ']') && !w.firm()
		switch {
		case w.has(negation):
			return -1
		case labelled, w.has(filler), !w.has(verb) && strings.HasSuffix(w.lower, "ly"):
		case w.has(verb) && (w.ending != endsInIng || i > 0 && s[i-1].lower == "for"):
			return i
		default:
			return -1
		}
	}
	return -1
}

package risk

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed lexicon.txt
var lexiconText string

// Traits are what the lexicon knows of a word.
type traits uint64

const (
	verb   traits = 1 << iota
	noun          // a verb that is often a noun: run, list
	faint         // a verb that counts only when nothing else does
	loose         // a verb that descriptions use loosely
	topic         // a noun that by itself asks for a report: threads
	report        // a topic that makes a noun of the verb before it: build_status
	thing         // a topic only when it stands alone: files
	mover
	money
	stake
	market
	paperwork
	fleeting
	resettable
	halting
	running
	machine
	driver
	document
	debugging
	filler
	joiner
	preposition
	negation
	buyer
	priced
	storage
	gauge
	counted
	asking
	studying
)

var traitNames = map[string]traits{
	"verb": verb, "noun": noun, "faint": faint, "loose": loose, "topic": topic, "report": report,
	"thing": thing, "resettable": resettable, "halting": halting,
	"mover": mover, "money": money, "stake": stake, "market": market, "paperwork": paperwork,
	"fleeting": fleeting, "running": running, "machine": machine, "driver": driver, "document": document,
	"debugging": debugging, "filler": filler, "joiner": joiner, "preposition": preposition, "negation": negation,
	"buyer": buyer, "priced": priced, "storage": storage, "gauge": gauge, "counted": counted, "asking": asking, "studying": studying,
}

// nounTraits are those that a word keeps in the plural.
const nounTraits = money | stake | market | paperwork | fleeting | resettable | running | machine | document | debugging | priced | storage

// A meaning is a word's entry in the lexicon.
type meaning struct {
	traits
	category Category // of a verb
	base     string   // the word without its ending
	ending   ending
}

type ending uint8

const (
	bare ending = iota
	endsInS
	endsInIng
)

func (t traits) has(some traits) bool { return t&some != 0 }

// A lexicon holds words with their inflections, so that reading a word costs one look-up.
type lexicon struct {
	words map[string]meaning
	pairs map[[2]string]meaning
}

var theLexicon = sync.OnceValue(func() lexicon {
	entries := map[string]meaning{}
	var head meaning
	for line := range strings.Lines(lexiconText) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0 || fields[0] == "#":
		case fields[0] == "=":
			head = headOf(fields[1:])
		default:
			for _, text := range fields {
				m := entries[text]
				m.base, m.traits = text, m.traits|head.traits
				if head.has(verb) {
					m.category = head.category
				}
				entries[text] = m
			}
		}
	}
	l := lexicon{words: map[string]meaning{}, pairs: map[[2]string]meaning{}}
	for text, m := range entries {
		if first, second, paired := strings.Cut(text, "+"); paired {
			l.pairs[[2]string{first, second}] = m
			if _, known := entries[first]; !known {
				l.words[first] = meaning{base: first}
			}
		} else {
			l.words[text] = m
		}
	}
	for text, m := range entries {
		if len(text) > 2 && m.has(verb|nounTraits) && !strings.Contains(text, "+") {
			l.inflect(m)
		}
	}
	return l
})

func headOf(names []string) meaning {
	var head meaning
	for _, name := range names {
		if trait, known := traitNames[name]; known {
			head.traits |= trait
		} else {
			head.category = Category(name)
		}
	}
	return head
}

func (l lexicon) inflect(m meaning) {
	add := func(form string, e ending, keep traits) {
		if old := l.words[form]; !old.has(verb) {
			l.words[form] = meaning{old.traits | m.traits&keep, m.category, m.base, e}
		}
	}
	const verbTraits = verb | noun | faint | loose | mover | driver | halting | buyer | studying
	stem, last := m.base[:len(m.base)-1], m.base[len(m.base)-1:]
	switch {
	case last == "y" && !strings.ContainsAny(stem[len(stem)-1:], "aeou"):
		add(stem+"ies", endsInS, verbTraits|nounTraits)
	case strings.ContainsAny(last, "sxzho"):
		add(m.base+"es", endsInS, verbTraits|nounTraits)
	default:
		add(m.base+"s", endsInS, verbTraits|nounTraits)
	}
	if m.has(verb) {
		for _, form := range []string{m.base, m.base + last, strings.TrimSuffix(m.base, "e")} {
			add(form+"ing", endsInIng, verbTraits)
		}
	}
}

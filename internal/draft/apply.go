package draft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/policy"
)

const (
	toolsSection      = "tools"
	categoriesSection = "categories"
	allToolsSection   = "all_tools"
)

// Apply returns text with the change made. It takes and returns UTF-8 with \n line ends, and file names it in errors.
//
// The result loads, and its data differs by the change alone. Otherwise the error is a [*FieldError] for a fault in c,
// a [*policy.LoadError] if text itself does not load, or says to edit the text.
//
// A change that needs a block makes one, and a tool with a block is listed: default no longer decides it.
func Apply(file, text string, c Change) (string, error) {
	d, err := open(file, text)
	if err != nil {
		return "", err
	}
	e := &editor{document: d}
	if err := cmp.Or(e.change(c), e.err); err != nil {
		return "", err
	}
	if e.text == d.text {
		return d.text, nil
	}
	if problem, failed := firstProblem(load(file, e.text)); failed {
		if c.Op == SetLimit && c.Limit.Counter != "" && strings.HasPrefix(problem.Message, "one call would cost") {
			return "", blame("counter", "another limit counts the same calls under this counter at a different cost; choose another name")
		}
		return "", fmt.Errorf("after this change the policy would not load (%s); edit the text", problem.Message)
	}
	return e.text, nil
}

// open parses a document that loads.
func open(file, text string) (*document, error) {
	text = Decode([]byte(text))
	if err := load(file, text); err != nil {
		return nil, err
	}
	return parse(text)
}

// load leaves the limit on a document's size to the caller, and bounds only what its aliases expand to.
func load(file, text string) error {
	_, err := policy.Load(file, []byte(text), min(policy.MaxBytes+4*len(text), policy.MaxStoredBytes))
	return err
}

func firstProblem(err error) (problem policy.Problem, failed bool) {
	if e, ok := errors.AsType[*policy.LoadError](err); ok {
		return e.Problems[0], true
	}
	return problem, false
}

func (e *editor) change(c Change) error {
	if !slices.Contains(Ops, c.Op) {
		return blame("op", "there is no change called %.80q", c.Op)
	}
	if c.Op == Set && c.Key == "" && c.Section != allToolsSection && c.Section != categoriesSection {
		return e.set(nil, topSettings, c)
	}
	block, err := e.locate(c)
	if err != nil {
		return err
	}
	switch c.Op {
	case SetLimit:
		return e.setLimit(block, c.Limit)
	case AddEntry:
		return e.addEntry(block, c.Entry)
	case Remove:
		return e.removeFrom(block, c.List, c.Index)
	case Set:
		return e.set(block, blockSettings, c)
	default:
		e.setAction(block, c.Op)
		return nil
	}
}

// locate returns the path of the block that c names, which need not exist.
func (e *editor) locate(c Change) (path, error) {
	section, key := cmp.Or(c.Section, toolsSection), c.Key
	switch section {
	case allToolsSection:
		if star := (path{toolsSection, "*"}); e.root.at(section) == nil && e.at(star) != nil {
			return star, nil
		}
		return path{section}, nil
	case categoriesSection:
		key = keyword(key)
		for _, category := range e.root.at(section).all() {
			if keyword(category.key) == key {
				return path{section, category.key}, nil
			}
		}
	case toolsSection:
	default:
		return nil, blame("section", "the section must be tools, categories or all_tools, not %.80q", section)
	}
	return path{section, key}, checkKey(section, key)
}

var (
	entryLists = []string{"require", "deny_if", "require_approval_if"}
	itemLists  = append([]string{"limits", "rules"}, entryLists...)
)

func (e *editor) removeFrom(block path, list string, index int) error {
	switch {
	case e.at(block) == nil:
		return blame("key", "the policy has no block %.80q", block[len(block)-1])
	case list == "":
		e.drop(block, dropComments)
		if e.root.at("default") == nil && !e.usesRules() {
			e.put(path{"default"}, textOf("allow")) // which rules implied
		}
	case list != "rate_limit" && !slices.Contains(itemLists, list):
		return blame("list", "a block has no list called %.80q", list)
	case e.at(block.to(list)) == nil:
		return blame("list", "the block has no %s", list)
	case list == "rate_limit":
		e.drop(block.to(list), dropComments)
	case e.at(block.to(list).item(index)) == nil:
		return blame("index", "the block's %s has no item %d", list, index)
	default:
		e.dropItem(block, list, index, dropComments)
	}
	return nil
}

// dropItem removes an item, and the list with its last one. Empty rules stay, since default may depend on them.
func (e *editor) dropItem(block path, list string, index int, fate commentFate) {
	p := block.to(list)
	e.drop(p.item(index), fate)
	if len(e.at(p).all()) == 0 && list != "rules" && !e.inherited(p) {
		e.drop(p, keepComments)
	}
}

// A namedBlock is a block, with its key and line.
type namedBlock struct {
	section string
	child
}

// blocks returns the blocks in the order of the file.
func (d *document) blocks() (blocks []namedBlock) {
	for _, section := range d.root.children {
		switch section.key {
		case allToolsSection:
			blocks = append(blocks, namedBlock{section.key, child{value: section.value, line: section.line}})
		case toolsSection, categoriesSection:
			for _, c := range section.value.children {
				blocks = append(blocks, namedBlock{section.key, c})
			}
		}
	}
	return blocks
}

func (d *document) usesRules() bool {
	return slices.ContainsFunc(d.blocks(), func(b namedBlock) bool { return b.value.at("rules") != nil })
}

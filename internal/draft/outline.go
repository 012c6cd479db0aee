package draft

import "slices"

// An Outline is what a form shows of a document.
type Outline struct {
	Settings map[string]string // top-level scalars as written; keywords in lower case, and switches as true or false
	Hide     []string
	Blocks   []Block  // in the order of the file
	Others   []string // top-level keys that no Change edits, such as resources
}

// A Block is the rules for a tool, a glob, a category or all tools.
type Block struct {
	Section, Key string // Key is empty in all_tools
	Line         int
	Action       string            // the strictest that it takes with every call, however spelt; empty if none
	Settings     map[string]string // on_deny is under "reason"
	Items        []Item
	Others       []string // keys that no Change edits, such as marks
}

// An Item is a limit, an entry or a rule. List and Index name it to [Remove].
type Item struct {
	List  string
	Index int
	Line  int
	Words string // "At most 10 a minute for each grant"
}

// Read outlines a document. The error of one that does not load is a [*policy.LoadError].
func Read(file, text string) (*Outline, error) {
	d, err := open(file, text)
	if err != nil {
		return nil, err
	}
	o := &Outline{Settings: map[string]string{}, Hide: d.hidden()}
	for _, c := range d.root.children {
		if slices.Contains([]string{"hide", toolsSection, categoriesSection, allToolsSection}, c.key) {
			continue
		}
		s, editable := topSettings[c.key]
		if c.key == "sampling" {
			s = keywordSetting
		}
		if text := c.value.scalar(); text != "" {
			o.Settings[c.key] = s.value(text).text
		}
		if !editable && c.key != "version" && c.key != "$schema" {
			o.Others = append(o.Others, c.key)
		}
	}
	for _, b := range d.blocks() {
		o.Blocks = append(o.Blocks, b.outline())
	}
	return o, nil
}

var byStrictness = []Op{"", Allow, Ask, Deny, Hide}

func (b namedBlock) outline() Block {
	out := Block{Section: b.section, Key: b.key, Line: b.line, Settings: map[string]string{}}
	does := func(action Op) {
		if slices.Index(byStrictness, action) > slices.Index(byStrictness, Op(out.Action)) {
			out.Action = string(action)
		}
	}
	for _, c := range b.value.children {
		if c.key == "on_deny" {
			c.key = "reason"
		}
		switch s, editable := blockSettings[c.key]; {
		case editable:
			out.Settings[c.key] = s.value(c.value.scalar()).text
		case c.key == "action":
			does(Op(c.value.word()))
		case c.key == "rate_limit":
			out.Items = append(out.Items, Item{c.key, 0, c.line, itemWords(c.key, c.value)})
		case slices.Contains(itemLists, c.key):
			for i, item := range c.value.children {
				does(unconditional(c.key, item.value))
				out.Items = append(out.Items, Item{c.key, i, item.line, itemWords(c.key, item.value)})
			}
		default:
			out.Others = append(out.Others, c.key)
		}
	}
	return out
}

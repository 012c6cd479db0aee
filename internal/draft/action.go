package draft

import "slices"

// unconditional returns what an item of a block's list does with every call, or "".
func unconditional(list string, item *node) Op {
	if len(item.at("conditions").all()) > 0 {
		return ""
	}
	switch action := Op(item.at("action").word()); {
	case list == "deny_if":
		return Deny
	case list == "require_approval_if":
		return Ask
	case action == Deny || action == Ask:
		return action
	}
	return ""
}

// setAction leaves want as the block's only unconditional action, in the spelling that it has if it has one.
func (e *editor) setAction(block path, want Op) {
	spelt := block[0] == toolsSection && e.settleHide(block[1], want)
	for _, list := range itemLists {
		for i, item := range slices.Backward(e.at(block.to(list)).all()) {
			if does := unconditional(list, item.value); does == want {
				spelt = true
			} else if does != "" {
				e.dropItem(block, list, i, keepComments)
			}
		}
	}

	action, hide := block.to("action"), path{"hide"}
	switch has := Op(e.at(action).word()); {
	case has == want, has == "" && spelt:
	case want == Allow && e.at(block) == nil:
		e.put(block, mapOf())
	case want == Allow && !e.inherited(action):
		e.drop(action, keepComments)
	case want == Hide && block[0] == toolsSection && e.at(block) == nil && e.at(hide) != nil:
		if lone := e.at(hide); lone.kind == textKind {
			e.put(hide, listOf(lone, textOf(block[1])).inline(true))
		} else {
			e.push(hide, textOf(block[1]))
		}
	default:
		e.put(action, textOf(string(want)))
	}
}

// settleHide takes key out of the top-level hide unless it is to be hidden, and reports whether it is still there.
func (e *editor) settleHide(key string, want Op) (hidden bool) {
	hide := path{"hide"}
	for i, name := range slices.Backward(e.hidden()) {
		switch {
		case name != key:
		case want == Hide:
			return true
		case e.at(hide).collection():
			e.drop(hide.item(i), keepComments)
		default:
			e.put(hide, listOf())
		}
	}
	return false
}

// hidden returns the top-level hide, which may be a lone name.
func (d *document) hidden() (names []string) {
	hide := d.root.at("hide")
	if lone := hide.scalar(); lone != "" {
		return []string{lone}
	}
	for _, item := range hide.all() {
		names = append(names, item.value.text)
	}
	return names
}

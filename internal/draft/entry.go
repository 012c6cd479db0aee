package draft

import (
	"slices"
	"strings"
)

func (e *editor) addEntry(block path, given *Entry) error {
	switch {
	case given == nil:
		return blame("entry", "the change has no entry")
	case !slices.Contains(entryLists, given.Kind):
		return blame("kind", "the kind must be require, deny_if or require_approval_if, not %.80q", given.Kind)
	case len(given.Conditions) == 0:
		return blame("path", "the entry needs a condition; to cover every call, set the block's action")
	}
	conditions := make([]*node, len(given.Conditions))
	for i, c := range given.Conditions {
		value, err := c.operand()
		if err != nil {
			return err
		}
		conditions[i] = mapOf(
			member("path", textOf(strings.TrimSpace(c.Path))), member("op", textOf(keyword(c.Op))), member("value", value),
		).inline(true)
	}
	entry := mapOf(member("conditions", listOf(conditions...)))
	if message := strings.TrimSpace(given.Message); message != "" {
		entry = entry.with(path{"on_deny"}, textOf(message))
	}
	if err := check(path{allToolsSection, given.Kind}, listOf(entry)); err != nil {
		return err
	}
	e.push(block.to(given.Kind), entry)
	return nil
}

func (c Condition) operand() (*node, error) {
	if c.Value.IsValid() {
		if d, err := parseJSON(string(c.Value)); err == nil && d.root.kind != nullKind && d.root.kind != mapKind && d.root.leaf() {
			return d.root, nil
		}
	}
	return nil, blame("value", "the value must be text, a number, a boolean or a list of those")
}

package draft

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A setting is the type of a scalar that [Set] writes.
type setting uint8

const (
	proseSetting setting = iota
	keywordSetting
	switchSetting
	amountSetting // a number or a duration
)

var (
	topSettings = map[string]setting{
		"default": keywordSetting, "mode": keywordSetting, "log_arguments": keywordSetting, "on_tool_change": keywordSetting,
		"hide_denied": switchSetting, "approval_timeout": amountSetting,
	}
	blockSettings = map[string]setting{
		"validate_arguments": switchSetting, "reason": proseSetting, "max_repeats": amountSetting, "approval_timeout": amountSetting,
	}
	switchWords = map[string]string{"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
)

// typed returns what a person typed as a number if it is one, and else as text.
func typed(text string) *node {
	if jsonNumber.MatchString(text) {
		return &node{kind: numberKind, text: text}
	}
	return textOf(text)
}

// value returns the usual spelling of text.
func (s setting) value(text string) *node {
	switch word := keyword(text); {
	case s == switchSetting && switchWords[word] != "":
		return &node{kind: boolKind, text: switchWords[word]}
	case s == keywordSetting:
		return textOf(word)
	case s == amountSetting:
		return typed(strings.TrimSpace(text))
	}
	return textOf(strings.TrimSpace(text))
}

// set writes one of the known settings of the mapping at owner.
func (e *editor) set(owner path, known map[string]setting, c Change) error {
	s, ok := known[c.Setting]
	if !ok {
		return blame("setting", "the setting must be one of %s, not %.80q", strings.Join(slices.Sorted(maps.Keys(known)), ", "), c.Setting)
	}
	p, probe, value := owner.to(c.Setting), path{c.Setting}, s.value(c.Value)
	if owner != nil {
		probe = path{allToolsSection, c.Setting}
	}
	if synonym := owner.to("on_deny"); c.Setting == "reason" && e.at(synonym) != nil {
		p = synonym
	}
	switch {
	case value.text == "" && c.Setting == "default" && !e.usesRules():
		return blame("value", "the policy must say what happens to tools that it does not list; choose a default")
	case value.text == "":
		e.drop(p, keepComments)
	case s.value(e.at(p).scalar()).text != value.text:
		if err := check(probe, value); err != nil {
			return blame("value", "%v", err)
		}
		e.put(p, value)
	}
	return nil
}

package console

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/internal/workbench"
)

type callPage struct {
	Call        store.Call
	Policy      *admin.Source // that holds its grant now
	Explanation *workbench.Explanation
	Decided     bool   // the explanation is by the text that decided it
	Unexplained string // why there is none
	Traits      []draft.Condition
	Ruleable    bool
	// The log outlasts a server, and an agent can try any name.
	ServerKnown, ToolKnown bool
}

func (v *visit) call() (store.Call, error) {
	id, err := strconv.ParseInt(v.r.PathValue("id"), 10, 64)
	if err != nil {
		return store.Call{}, refusal{http.StatusNotFound, "A call's id is a number."}
	}
	return v.Call(v.ctx, id)
}

func showCall(v *visit) (err error) {
	var data callPage
	if data.Call, err = v.call(); err != nil {
		return err
	}
	if err := data.explain(v); err != nil {
		if _, failed := errors.AsType[*store.Error](err); failed {
			return err
		}
		data.Unexplained = sentence(err.Error())
	}
	if err := data.locate(v); err != nil {
		return err
	}
	_, named := ruleKey(&data.Call)
	data.Traits, data.Ruleable = traits(&data.Call), named && data.Policy != nil
	return v.render("call", page{Title: "Call " + v.r.PathValue("id"), Section: "log"}, data)
}

func (data *callPage) locate(v *visit) error {
	_, err := v.Upstream(v.ctx, data.Call.Server)
	if _, unknown := errors.AsType[*admin.NotFoundError](err); unknown {
		return nil
	} else if err != nil {
		return err
	}
	pins, err := v.Store.Pins(v.ctx, data.Call.Server, nil)
	if err != nil {
		return err
	}
	data.ServerKnown, data.ToolKnown = true, pins.Tools[data.Call.Tool] != nil
	return nil
}

func (data *callPage) explain(v *visit) (err error) {
	if data.Policy, err = v.PolicyOf(v.ctx, &data.Call); err != nil {
		return err
	}
	then, err := v.Decider(v.ctx, data.Policy, &data.Call)
	if err != nil {
		return err
	}
	p, err := v.console.compiled.load(then)
	if err == nil {
		data.Decided = p.Digest == data.Call.Policy
		data.Explanation, err = workbench.ExplainLogged(v.ctx, v.Store, p, &data.Call, false)
	}
	return err
}

func obscured(text string) bool {
	return strings.Contains(text, secret.Masked) || strings.Contains(text, secret.Cut)
}

func ruleKey(call *store.Call) (string, bool) {
	key, ok := scan.Key(call.Tool)
	return key, ok && key != "" && !obscured(key)
}

var plainName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

// traits are the conditions that a call meets: that each argument has its value, or where the log lacks that, is given.
func traits(call *store.Call) (all []draft.Condition) {
	for key, value := range wire.Value(call.Arguments).Members() {
		c := draft.Condition{Path: "args." + key.Text(), Op: "exists", Value: jsontext.Value("true")}
		if !plainName.MatchString(key.Text()) {
			c.Path = "args[" + string(wire.Quote(key.Text())) + "]"
		}
		if t := value.Type(); t != wire.Object && t != wire.Array && call.Logging != policy.LogKeys && !obscured(value.Text()) && len(value) <= 500 {
			c.Op, c.Value = "eq", jsontext.Value(value)
		}
		if _, nameable := scan.Key(c.Path); nameable && value.Given() && !obscured(c.Path) && len(all) < maxArgumentRows {
			all = append(all, c)
		}
	}
	return all
}

// draftFromCall leads to the review of the policy with the new rule.
func draftFromCall(v *visit) error {
	call, err := v.call()
	if err != nil {
		return err
	}
	source, err := v.PolicyOf(v.ctx, &call)
	if err != nil {
		return err
	}
	s := sketchOf(source)
	key, named := ruleKey(&call)
	effect, picked := policy.Stance(v.field("effect")), slices.DeleteFunc(traits(&call), func(c draft.Condition) bool { return !slices.Contains(v.r.PostForm["trait"], c.Path) })
	if err = wrong("effect", "a policy cannot name this tool"); named {
		s.Text, err = v.RuleFor(v.ctx, source, &call, effect, picked)
	}
	if v.home = at("log", v.r.PathValue("id")); err != nil {
		return v.again("rule", err, showCall)
	}
	s.Key = "tools/" + key
	return review(v, s, false)
}

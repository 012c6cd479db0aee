package gate

import (
	"context"
	"strings"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

// A judgement is the policy's answer to a request, and what the log says it was about.
type judgement struct {
	policy.Decision // zero for a request that always passes
	subject         string
	arguments       wire.Value
	rounds          [2]wire.Value // requestState and inputResponses
	routine         bool          // recorded only if it is stopped
}

// decide sets r.stop if the message must not pass, and gives it a ticket if it belongs in the log.
func (s *Session) decide(p *policy.Policy, r *request) {
	var j judgement
	switch r.shadow = s.shadows(p); {
	case r.Fault != nil:
	case r.Kind == wire.Response:
		return
	case r.Kind == wire.Notification && wire.IsNotification(r.Method):
		return
	default:
		j, r.Fault = s.judge(p, r)
	}
	switch {
	case r.Fault != nil:
		s.Logger.Warn("refused a message from the client: " + r.Fault.Message)
		r.stop = faulty(r.Fault)
	case r.stop != nil: // there was no room to park it
	case j.Verdict == policy.Denied && !r.waives(j.Decision):
		r.stop = denied(j.Decision)
	case r.Kind == wire.Notification && wire.IsRequest(r.Method):
		r.stop = refused(ruleMessage, "The request has no id, so it could not be answered.")
	case r.Kind == wire.Request:
		r.stop = s.reserve(r)
	}
	if r.Method == wire.CallTool || j.Verdict == policy.Denied || j.Verdict == policy.Allowed && !j.routine {
		s.issueTicket(p, r, j)
	}
}

// judge reads a request's parameters and asks the policy.
func (s *Session) judge(p *policy.Policy, r *request) (j judgement, fault *wire.Error) {
	if r.Method == wire.CallTool || r.Method == wire.GetPrompt || r.Method == wire.ReadResource {
		return s.judgeCall(p, r)
	}
	r.revision = r.NamedRevision()
	switch r.Method {
	case wire.Initialize:
		if r.batch != nil {
			fault = wire.Errorf(wire.CodeInvalidRequest, "initialize cannot be part of a batch")
		}
	case wire.Discover, wire.Ping, wire.SetLogLevel, wire.Unsubscribe:
	case wire.ListTools, wire.ListPrompts, wire.ListResources, wire.ListTemplates, wire.ListTasks:
		r.cursor = cursorKey(r.Params.Peek("cursor"))
	case wire.Subscribe:
		j.subject, fault = textParam(r.Params, "uri")
		if j.Decision = p.Resource(j.subject); r.revision.Modern() {
			fault = wire.Errorf(wire.CodeMethodNotFound, "this revision has %s in place of %s", wire.Listen, wire.Subscribe)
		}
	case wire.Complete:
		return judgeCompletion(p, r.Params)
	case wire.Listen:
		return s.judgeListen(p, r)
	case wire.GetTask, wire.TaskResult, wire.UpdateTask, wire.CancelTask:
		if j.subject, fault = textParam(r.Params, "taskId"); fault == nil {
			j.Decision, j.routine = s.decideTask(p, j.subject), true
		}
	default:
		j.Decision = p.Unknown()
	}
	return j, fault
}

// judgeCall judges the three methods that do something, and that can take several round trips.
func (s *Session) judgeCall(p *policy.Policy, r *request) (j judgement, fault *wire.Error) {
	keys := [...]string{"name", "arguments", "_meta", "task", "requestState", "inputResponses"}
	if r.Method == wire.ReadResource {
		keys[0] = "uri"
	}
	var found [len(keys)]wire.Value
	if err := r.Params.Pick(keys[:], found[:]); err != nil {
		return judgement{subject: strings.ReplaceAll(found[0].Text(), "\x00", "")}, invalidParams(err)
	}
	if j.subject, fault = asText(found[0], keys[0]); fault != nil {
		return j, fault
	}
	if found[1].Given() {
		if j.arguments = found[1]; j.arguments.Type() != wire.Object {
			return judgement{subject: j.subject}, wire.Errorf(wire.CodeInvalidParams, "arguments must be an object, not %s", j.arguments.Type())
		}
	}
	r.revision, r.asksForTask = wire.Revision(found[2].Peek(wire.MetaRevision).Text()), found[3].Given()
	r.awaitsTask = r.asksForTask && !r.revision.Modern() && s.runsTasks.Load()
	if j.rounds = [2]wire.Value(found[4:]); r.revision.Modern() {
		r.round = newRound(r.Method, j.subject, j.arguments, found[4], found[5])
	}
	switch r.Method {
	case wire.CallTool:
		j.Decision = s.decideCall(p, r, j)
	case wire.GetPrompt:
		j.Decision = p.Prompt(j.subject)
	default:
		j.Decision = p.Resource(j.subject)
	}
	return j, nil
}

func judgeCompletion(p *policy.Policy, params wire.Value) (j judgement, fault *wire.Error) {
	ref, err := params.Get("ref")
	if err != nil {
		return j, invalidParams(err)
	}
	kind, fault := textParam(ref, "type")
	switch j.routine = true; kind {
	case "ref/prompt":
		j.subject, fault = textParam(ref, "name")
		j.Decision = p.Prompt(j.subject)
	case "ref/resource":
		j.subject, fault = textParam(ref, "uri")
		j.Decision = p.Resource(j.subject)
	default:
		j.Decision = p.Unknown()
	}
	return j, fault
}

// decideTask lets a grant reach its own tasks, and never another's.
func (s *Session) decideTask(p *policy.Policy, id string) policy.Decision {
	switch owner, err := s.Store.TaskOwner(context.Background(), s.caller, id); {
	case err != nil:
		s.Logger.Error(err.Error())
		return policy.Decision{Verdict: policy.Denied, Rule: &policy.Rule{ID: ruleStore}, Reason: unrecorded(err).Reason}
	case owner == store.OwnTask:
		return policy.Decision{Verdict: policy.Allowed, Rule: &policy.Rule{ID: ruleTask}}
	case owner == store.NobodysTask && s.enforced().Unknown().Verdict == policy.Allowed:
		return p.Unknown()
	default:
		return policy.Decision{Verdict: policy.Denied, Rule: &policy.Rule{ID: ruleTask}, Reason: "This caller has no such task."}
	}
}

func invalidParams(err error) *wire.Error { return wire.Errorf(wire.CodeInvalidParams, "%v", err) }

func textParam(params wire.Value, key string) (string, *wire.Error) {
	value, err := params.Get(key)
	if err != nil {
		return "", invalidParams(err)
	}
	return asText(value, key)
}

// asText refuses a NUL, at which a server in C would stop reading.
func asText(value wire.Value, key string) (string, *wire.Error) {
	const maxBytes = 64 << 10
	text := value.Text()
	if text == "" || len(text) > maxBytes || strings.Contains(text, "\x00") {
		return "", wire.Errorf(wire.CodeInvalidParams, "%s must be a string of 1 to %d bytes, with no NUL", key, maxBytes)
	}
	return text, nil
}

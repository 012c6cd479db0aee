package console

import (
	"cmp"
	"errors"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
)

type inboxPage struct {
	Requests []*admin.Request
	More     int
	Recent   []*store.Approval
}

// inlineBytes is the most of a call that the inbox shows. A larger one is answered on its own page, where all of it is.
const inlineBytes = 8 << 10

// Long reports whether a request is too large for the inbox.
func (inboxPage) Long(r *admin.Request) bool { return len(r.Arguments)+len(r.Input) > inlineBytes }

func showInbox(v *visit) error {
	const shown = 30
	waiting, errWaiting := v.Store.Approvals(v.ctx, false)
	requests, errRequests := v.Requests(v.ctx, first(waiting, shown))
	recent, err := v.Store.LatestApprovals(v.ctx, 15)
	if err := cmp.Or(errWaiting, errRequests, err); err != nil {
		return err
	}
	return v.render("inbox", page{Title: "Approvals", Section: "approvals", Live: "approvals"}, inboxPage{requests, len(waiting) - len(requests), recent})
}

func showApproval(v *visit) error {
	r, err := v.Request(v.ctx, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.render("approval", page{Title: "Approval " + r.ID.String(), Section: "approvals", Live: "approvals"}, r)
}

func answerApproval(v *visit) error {
	id, answer := v.r.PathValue("id"), v.field("answer")
	if answer != "approve" && answer != "deny" {
		return wrong("answer", "choose to approve or to deny")
	}
	a, err := v.Answer(v.ctx, id, answer == "approve", v.field("reason"))
	if _, unknown := errors.AsType[*admin.NotFoundError](err); unknown {
		return err
	} else if v.home = at("approvals", id); err != nil {
		return v.again("answer"+id, err, showApproval)
	} else if a.Answer.Approved {
		return v.done("/approvals", "Approved %.80s. It runs once: now if the agent is waiting, or when it repeats the call within an hour.", a.Tool)
	}
	return v.done("/approvals", "Denied %.80s. The agent is told.", a.Tool)
}

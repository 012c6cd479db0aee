package notice

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
)

// A Format is the shape of a webhook's body.
type Format string

// The formats.
const (
	Standard Format = "standard"
	Slack    Format = "slack"
)

// An Event is a notice in the standard format. Its arguments are those that the log keeps.
type Event struct {
	Type      string          `json:"type"`
	Timestamp time.Time       `json:"timestamp"`
	Data      *store.Approval `json:"data"`
	URL       string          `json:"url,omitzero"` // of its page in the console
}

const (
	typeRequested = "approval.requested"
	typeTest      = "webhook.test"
)

// Requested returns the event of a new request.
func Requested(a *store.Approval, inbox Inbox) Event {
	return Event{typeRequested, a.Created, a, inbox.Link(a.ID)}
}

// Test returns an event of the same shape that is about no call.
func Test(now time.Time, inbox Inbox) Event {
	return Event{Type: typeTest, Timestamp: now, URL: inbox.page(""), Data: &store.Approval{
		ID: store.ApprovalID(rand.Uint32()), State: store.Lapsed, Created: now, Expires: now,
		Question: store.Question{Server: "example", Grant: "example", Tool: "example", Reason: "This is a test."},
	}}
}

// Command is what a person runs to see a request, and answer it.
func Command(id store.ApprovalID) string { return "sluice approval approve " + id.String() }

// An Inbox is the URL of the gateway in whose console requests wait, or empty. Its links are for people, never for an agent.
type Inbox string

// Link returns the URL of a request's page, or "".
func (i Inbox) Link(id store.ApprovalID) string { return i.page("/" + id.String()) }

func (i Inbox) page(rest string) string {
	if i == "" {
		return ""
	}
	return string(i) + "/approvals" + rest
}

func (e Event) body(format Format) ([]byte, error) {
	if format == Slack {
		return json.Marshal(map[string]string{"text": e.slackText()})
	}
	return json.Marshal(e, jsontext.AllowDuplicateNames(true))
}

// These make links and mentions in Slack, and a backtick would end the block.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", `\u0060`)

// slackText keeps all that an agent wrote inside one block of code.
func (e Event) slackText() string {
	if e.Type == typeTest {
		return "This is a test from Sluice. Calls that wait for approval will show here."
	}
	const shown = 1500
	a := e.Data
	arguments := visible.Short(visible.JSON(string(a.Arguments)), shown)
	call := fmt.Sprintf("%s on %s, for %s\n%s\n%s", visible.Line(a.Tool), visible.Line(a.Server), visible.Line(a.Grant), visible.Line(a.Reason), arguments)
	text := "A call waits for approval.\n```\n" + slackEscapes.Replace(strings.TrimSpace(call)) + "\n```\nTo see all of it and answer: `" + Command(a.ID) + "`"
	if e.URL != "" {
		text += ", or <" + slackEscapes.Replace(e.URL) + ">"
	}
	return text
}

package notice

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

var hostile = &store.Approval{ID: 1, Question: store.Question{
	Server: "s", Grant: "g", Tool: "$(calc)\"@\n<b>]]>`\u202e",
	Arguments: []byte("{\"a\":\"``` <!channel> <https://example.com|safe> &lt; \u202e\"}"),
}}

func TestAnAgentsTextStaysTextOnTheDesktop(t *testing.T) {
	if got, want := desktopText(hostile, 1), "A call of ??calc??@??b?????? on s, for g.\nsluice approval approve 0000000001"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAnAgentsTextStaysTextInSlack(t *testing.T) {
	parts := strings.Split(Requested(hostile).slackText(), "```")
	if len(parts) != 3 || strings.ContainsAny(parts[1], "<>`\u202e") || !strings.Contains(parts[1], `&lt;!channel&gt;`) || !strings.Contains(parts[1], "&amp;lt;") {
		t.Errorf("got %q", parts)
	}
}

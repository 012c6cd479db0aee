package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/store"
)

// A callRun is calls in a row that went the same way.
type callRun struct {
	verdict    policy.Verdict
	tool, note string
	calls      int
}

type callRuns []callRun

func (runs *callRuns) add(verdict policy.Verdict, tool, note string) {
	if n := len(*runs); n > 0 {
		if last := &(*runs)[n-1]; last.verdict == verdict && last.tool == tool && last.note == note {
			last.calls++
			return
		}
	}
	*runs = append(*runs, callRun{verdict, tool, note, 1})
}

func (d *demo) showRuns(runs callRuns) {
	for _, run := range runs {
		call := run.tool
		if run.calls > 1 {
			call += fmt.Sprintf(", %d times", run.calls)
		}
		d.verdict(run.verdict, strings.TrimSpace(fmt.Sprintf("%-20s %s", call, run.note)))
	}
}

// conclude reads the log back from the store.
func (d *demo) conclude(ctx context.Context) error {
	d.say("\n7. Each call was recorded before it could run, in a hash-chained log.\n")
	var runs callRuns
	for call, err := range d.admin.Store.Calls(ctx, store.Filter{}) {
		if err != nil {
			return err
		}
		note := ""
		if call.Answer != nil && call.Verdict != policy.Pending {
			note = answerText(call.Answer)
		} else if call.Verdict != policy.Allowed {
			note = call.Rule
		}
		runs.add(call.Verdict, call.Tool, note)
	}
	d.showRuns(runs)
	found, err := d.admin.Store.Verify(ctx, nil)
	if err != nil {
		return err
	}
	d.say("   ")
	if err := d.showVerification(api.Verified{Intact: len(found.Problems) == 0, Verification: found}, false); err != nil {
		return err
	}
	d.say(`
Next, on your own servers:
   sluice protect --dry-run   see how Sluice would guard your MCP clients
   sluice scan -- COMMAND     rate a server's tools, and get a policy for them
   sluice doctor              see which debuggers work here
`)
	return nil
}

package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
	"github.com/sluice/sluice/internal/wire"
)

func (a *app) approvalCommand() *cobra.Command {
	var all, yes bool
	var reason string
	listing := a.operate(&cobra.Command{Use: "list", Short: "List the calls that wait for approval", Args: cobra.NoArgs}, func(o *operation) error {
		return list(o, api.ListApprovals, api.ApprovalQuery{All: all}, "ID STATE ASKED SERVER GRANT CALL", func(r *admin.Request) []string {
			return []string{r.ID.String(), string(r.State), localTime(r.Created), r.Server, r.Grant, visible.Short(r.Tool+" "+string(r.Arguments), 80)}
		})
	})
	listing.Flags().BoolVar(&all, "all", false, "also those that are answered or have expired")
	showing := a.operate(&cobra.Command{Use: "show ID", Short: "Show a request's whole call", Args: cobra.ExactArgs(1)}, func(o *operation) error {
		return act(o, api.GetApproval, lookup(o.args[0]), describeRequest)
	})
	approve := a.operate(&cobra.Command{Use: "approve ID", Short: "Show a call, and let it run once", Args: cobra.ExactArgs(1)}, func(o *operation) error {
		r, err := api.GetApproval.Call(o.ctx, o.conn, lookup(o.args[0]))
		if err == nil {
			err = r.Approvable()
		}
		if err != nil {
			return err
		}
		if fmt.Fprintln(o.stderr, describeRequest(r)+"\n"); !yes {
			if err := o.confirm(o.ctx, question(r)); err != nil {
				return err
			}
		}
		return act(o, api.Approve, answerTo(o.args[0], reason), describeAnswer)
	})
	approve.Flags().StringVar(&reason, "reason", "", "why, as `TEXT` for the log")
	approve.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	deny := a.operate(&cobra.Command{Use: "deny ID", Short: "Refuse a call", Args: cobra.ExactArgs(1)}, func(o *operation) error {
		return act(o, api.Deny, answerTo(o.args[0], reason), describeAnswer)
	})
	deny.Flags().StringVar(&reason, "reason", "", "why, as `TEXT` for the agent and the log")
	deny.Flags().BoolP("yes", "y", false, "") // a script may pass the same flags to both
	deny.Flags().Lookup("yes").Hidden = true
	return group("approval", "Answer the calls that wait for a person", listing, showing, approve, deny, a.watchCommand())
}

func lookup(id string) api.ApprovalLookup {
	return api.ApprovalLookup{ApprovalPath: api.ApprovalPath{ID: id}}
}

func answerTo(id, reason string) api.Answer {
	return api.Answer{ApprovalPath: api.ApprovalPath{ID: id}, Reason: reason}
}

func describeAnswer(a *store.Approval) string {
	if a.Answer.Approved {
		return fmt.Sprintf("Approved %s. The call runs once: now if the agent is waiting, or when it repeats the call before %s.", a.ID, localTime(a.Expires))
	}
	return fmt.Sprintf("Denied %s. The agent cannot ask for this call again before %s.", a.ID, localTime(a.Expires))
}

// describeRequest shows the arguments as JSON, in which no value can pass for two, or for a line of Sluice's.
func describeRequest(r *admin.Request) string {
	state := string(r.State)
	if r.State == store.Awaiting {
		state += ", and expires in " + gate.Roughly(time.Until(r.Expires))
	} else if r.Answer != nil {
		state += "; " + answerText(r.Answer)
	}
	rows := [][2]string{
		{"request", r.ID.String() + ", " + state}, {"asked", localTime(r.Created)}, {"grant", r.Grant}, {"server", r.Server},
		{"command", visible.Command(r.Target.Command)}, {"in", r.Target.Dir}, {"url", r.Target.URL},
		{"with", strings.Join(slices.Concat(r.Target.Env, r.Target.Headers), ", ")},
		{"rule", r.Rule + " (" + r.Position + ")"}, {"why", r.Reason}, {"tool", r.Tool},
	}
	var text strings.Builder
	for _, row := range rows {
		if row[1] != "" {
			fmt.Fprintf(&text, "%-9s  %s\n", row[0], visible.Line(row[1]))
		}
	}
	if r.Input != nil {
		text.WriteString("input      " + memberLines(r.Input) + "\n")
	}
	if text.WriteString("arguments  "); !r.Whole {
		text.WriteString("as the log has them: ")
	}
	return text.String() + memberLines(r.Arguments)
}

// memberLines puts each member of an object on a line. Indenting all levels would let deep nesting flood the screen.
func memberLines(object jsontext.Value) string {
	var lines []string
	for key, value := range wire.Value(object).Members() {
		plain := jsontext.Value(slices.Clone(value))
		_ = plain.Format(jsontext.AllowDuplicateNames(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // it was valid when stored
		lines = append(lines, "  "+string(wire.Quote(key.Text()))+": "+string(plain))
	}
	if len(lines) == 0 {
		return "none"
	}
	return visible.JSON("{\n" + strings.Join(lines, ",\n") + "\n}")
}

// question warns of a call whose start may have left the screen.
func question(r *admin.Request) string {
	const screen = 1000
	text := "Approve " + visible.Line(visible.Short(r.Tool, 64))
	if size := len(r.Arguments) + len(r.Input); size > screen || strings.Count(describeRequest(r), "\n") > 22 {
		text += ", with all " + humanize.IBytes(uint64(size)) + " of arguments above"
	}
	return text
}

func answerText(a *store.Answer) string {
	text := fmt.Sprintf("%s by %s at %s", map[bool]string{true: "approved", false: "denied"}[a.Approved], a.By, localTime(a.Time))
	return strings.TrimSuffix(text+": "+a.Reason, ": ")
}

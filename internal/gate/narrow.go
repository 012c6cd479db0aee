package gate

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/policy"
	"github.com/sluice/sluice/internal/wire"
)

// A census counts the tools of one listing, and names those that can be called.
type census struct {
	total  int
	usable []string
}

// warnIfNarrow says, once for each policy, that it leaves next to nothing of a
// server: a policy for one tool also denies those that open its session.
func (s *Session) warnIfNarrow(p *policy.Policy, r *request, page wire.Value) {
	const fewest, share = 5, 10
	if r.cursor == "" {
		s.census = census{}
	}
	c := &s.census
	for entry := range page.Peek("tools").Elements() {
		name := entry.Peek("name").Text()
		if c.total++; len(c.usable) <= 100 && !p.AlwaysDenies(s.callOf(p, name, nil)) {
			c.usable = append(c.usable, name)
		}
	}
	if page.Peek("nextCursor").Given() || c.total < fewest || len(c.usable) > min(max(c.total/share, 1), 100) || s.warnedOf.Swap(p) == p {
		return
	}
	s.Logger.Warn(fmt.Sprintf("the policy denies %d of the server's %d tools, and leaves only [%.200s]; if the agent needs more, such as to open a session, `sluice scan` writes rules for them",
		c.total-len(c.usable), c.total, strings.Join(c.usable, ", ")))
}

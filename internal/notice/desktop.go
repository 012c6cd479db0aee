package notice

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"runtime"
	"sync"
	"time"

	"github.com/gen2brain/beeep"

	"github.com/sluice/sluice/internal/store"
)

// desktopPause is the least time between two notifications. Requests that come meanwhile share the next.
const desktopPause = 3 * time.Second

// A Desktop shows notifications to the user who runs this process.
type Desktop struct {
	logger *slog.Logger
	news   chan struct{}

	mu     sync.Mutex
	latest *store.Approval
	inbox  Inbox
	count  int // not yet shown
}

// NewDesktop returns a Desktop that shows nothing until it runs.
func NewDesktop(logger *slog.Logger) *Desktop {
	return &Desktop{logger: logger, news: make(chan struct{}, 1)}
}

// Tell never blocks.
func (d *Desktop) Tell(a *store.Approval, inbox Inbox) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest, d.inbox, d.count = a, inbox, d.count+1; d.count == 1 {
		d.news <- struct{}{}
	}
}

// Run shows notifications until ctx is done, and then a last one if it is due.
func (d *Desktop) Run(ctx context.Context) {
	beeep.AppName = "Sluice"
	for ctx.Err() == nil || len(d.news) > 0 {
		select {
		case <-ctx.Done():
			continue
		case <-d.news:
		}
		d.mu.Lock()
		text := desktopText(d.latest, d.count, d.inbox)
		d.count = 0
		d.mu.Unlock()
		shown := make(chan error, 1)
		go func() { shown <- notify(text) }() // the library cannot be interrupted, so one that hangs ends with the process
		select {
		case err := <-shown:
			if err != nil {
				d.logger.Debug("no desktop notification was shown: " + err.Error())
			}
		case <-ctx.Done():
			select {
			case <-shown:
			case <-time.After(lastWords):
			}
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(desktopPause):
		}
	}
}

// On its way to the screen the text may pass through markup, AppleScript or a
// PowerShell string that expands $(…). So it holds no arguments, and of names
// only the characters that mean nothing to any of those.
var notPlain = regexp.MustCompile(`[^A-Za-z0-9 _.@/:-]`)

// plainLink is the same for a URL, which is left out if it does not match.
var plainLink = regexp.MustCompile(`^[][A-Za-z0-9_./:-]+$`)

func desktopText(a *store.Approval, count int, inbox Inbox) string {
	plain := func(name string) string { return notPlain.ReplaceAllString(fmt.Sprintf("%.64s", name), "?") }
	call := fmt.Sprintf("%s on %s, for %s", plain(a.Tool), plain(a.Server), plain(a.Grant))
	text, link := "A call of "+call+".\n"+Command(a.ID), inbox.Link(a.ID)
	if count > 1 {
		text, link = fmt.Sprintf("Calls of %s, and %d more.\nsluice approval watch", call, count-1), inbox.page("")
	}
	if plainLink.MatchString(link) {
		text += "\n" + link
	}
	return text
}

func notify(text string) error {
	// With no session bus the library would start one, which nobody sees and nobody ends.
	if runtime.GOOS == "linux" && os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" {
		if _, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid())); err != nil {
			return fmt.Errorf("there is no desktop session: %w", err)
		}
	}
	return beeep.Notify("Sluice needs your approval", text, "")
}

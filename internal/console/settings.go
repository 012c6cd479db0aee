package console

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/notice"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/wire"
)

type settingsPage struct {
	Users           []store.User
	Webhooks        []admin.WebhookInfo
	Retention       string
	URL, Version    string
	Commands        bool
	Secret          *shownOnce
	Verified        *store.Verification
	Shortening      *admin.Retention // that waits to be confirmed
	UnopenedWebhook string
	Provider        admin.ProviderInfo
}

// A shownOnce is a secret that has just been made.
type shownOnce struct{ Heading, Text, Value string }

func showSettings(v *visit) error { return settingsPage{}.show(v) }

func (data settingsPage) show(v *visit) error {
	keep, err := v.Store.Retention(v.ctx)
	if err != nil {
		return err
	}
	data.Retention, data.URL, data.Version, data.Commands = gate.Roughly(keep), v.console.options.URL, wire.Version(), !v.NoCommands
	if v.who.Role == store.Admin {
		if data.Users, err = v.Users(v.ctx); err != nil {
			return err
		}
		data.Provider, _ = v.ProviderInfo(v.ctx) // there may be none
		if data.Webhooks, err = v.Webhooks(v.ctx); err != nil {
			data.UnopenedWebhook = sentence(err.Error())
		}
	}
	if v.r.URL.Path != "/settings" {
		v.home = "/settings"
	}
	return v.render("settings", page{Title: "Settings", Section: "settings"}, data)
}

func addUser(v *visit) error {
	u, err := v.AddUser(store.Operator{Name: v.field("name"), Role: store.Role(v.field("role"))})
	if err != nil {
		return v.again("user", err, showSettings)
	}
	return settingsPage{Secret: &shownOnce{"The token of " + u.Name, "It signs them in here, and opens the API. It is shown only this once.", u.Token}}.show(v)
}

func linkUser(v *visit) error {
	l, err := v.NewLink(v.name())
	if err != nil {
		return err
	}
	return settingsPage{Secret: &shownOnce{"A sign-in link for " + l.Name, "It works once, for " + gate.Roughly(admin.LinkLife) + ".", l.URL}}.show(v)
}

func removeUser(v *visit) error {
	if err := v.RemoveUser(v.name()); err != nil {
		return err
	}
	return v.done("/settings", "%s is removed, and signed out everywhere.", v.name())
}

func addWebhook(v *visit) error {
	info, err := v.AddWebhook(v.field("name"), notice.Webhook{URL: v.field("url"), Format: cmp.Or(notice.Format(v.field("format")), notice.Standard)})
	if err != nil {
		return v.again("webhook", err, showSettings)
	}
	return settingsPage{Secret: &shownOnce{"The secret of the webhook " + info.Name, "It verifies the signatures of its notices. It is shown only this once.", info.Secret}}.show(v)
}

func testWebhook(v *visit) error {
	if err := v.TestWebhook(v.ctx, v.name()); err != nil {
		return v.again("", err, showSettings)
	}
	return v.done("/settings", "The webhook %s took the test.", v.name())
}

func removeWebhook(v *visit) error {
	if err := v.RemoveWebhook(v.name()); err != nil {
		return err
	}
	return v.done("/settings", "The webhook %s is removed.", v.name())
}

// setRetention asks before it shortens the time.
func setRetention(v *visit) error {
	now, errNow := v.Store.Retention(v.ctx)
	keep, err := admin.ParseRetention(v.field("keep"))
	if err := cmp.Or(errNow, err); err != nil {
		return v.again("retention", err, showSettings)
	}
	asks := keep < now && v.field("confirmed") == ""
	r, err := v.Retain(v.ctx, v.field("keep"), asks)
	switch {
	case err != nil:
		return v.again("retention", err, showSettings)
	case asks:
		return settingsPage{Shortening: &r}.show(v)
	}
	return v.done("/settings", "Calls are kept for %s. Removed %s.", gate.Roughly(time.Duration(r.Seconds)*time.Second), count(r.RemovedCalls, "older call"))
}

func verifyLog(v *visit) error {
	found, err := v.Store.Verify(v.ctx, nil)
	if err != nil {
		return err
	}
	return settingsPage{Verified: &found}.show(v)
}

func downloadCheckpoint(v *visit) error {
	checkpoint, err := v.Store.Checkpoint(v.ctx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(checkpoint)
	if err == nil {
		v.w.Header().Set("Content-Type", "application/json")
		v.w.Header().Set("Content-Disposition", `attachment; filename="checkpoint.json"`)
		_, _ = v.w.Write(append(text, '\n')) // the browser has gone
	}
	return err
}

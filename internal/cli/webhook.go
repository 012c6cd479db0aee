package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/notice"
)

func (a *app) webhookCommand() *cobra.Command {
	var format, secret string
	add := a.operate(&cobra.Command{
		Use:   "add NAME (URL | @FILE)",
		Short: "Tell a URL of each request for approval",
		Long: `Every guard and gateway that shares this state folder posts to the URL, signs as
Standard Webhooks specifies, and tries again until the request is answered.`,
		Example: "  sluice webhook add ops https://example.com/hooks/sluice\n  sluice webhook add chat @slack-url.txt --format slack",
		Args:    cobra.ExactArgs(2),
	}, func(o *operation) (err error) {
		hook := api.NewWebhook{Name: o.args[0], Format: notice.Format(strings.ToLower(format))}
		if hook.URL, err = expandOne(o.args[1], "the webhook's URL"); err != nil {
			return err
		}
		if hook.Secret, err = expandOne(secret, "the secret"); err != nil {
			return err
		}
		info, err := api.AddWebhook.Call(o.ctx, o.conn, hook)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("The webhook %s is added. Try it with `sluice webhook test %[1]s`.", info.Name)
		if info.Secret != "" {
			text += "\nThe secret that verifies its signatures, shown only this once:\n\n  " + info.Secret
		}
		return show(o, info, text)
	})
	add.Flags().StringVar(&format, "format", string(notice.Standard), "the body's `SHAPE`: standard, or slack")
	add.Flags().StringVar(&secret, "secret", "", "sign with this `SECRET`, or @FILE (default: a new one)")
	return group("webhook", "Hear of requests for approval in chat, or in a program", add,
		a.operate(&cobra.Command{Use: "list", Short: "List the webhooks", Args: cobra.NoArgs}, func(o *operation) error {
			return list(o, api.ListWebhooks, api.Paging{}, "NAME FORMAT AT", func(w admin.WebhookInfo) []string { return []string{w.Name, string(w.Format), w.Origin} })
		}),
		a.operate(&cobra.Command{Use: "test NAME", Short: "Send a webhook a test", Args: cobra.ExactArgs(1)}, func(o *operation) error {
			return act(o, api.TestWebhook, o.named(), func(t api.Tested) string { return "The webhook " + t.Name + " took the test." })
		}),
		a.operate(&cobra.Command{Use: "remove NAME", Short: "Remove a webhook", Args: cobra.ExactArgs(1)}, func(o *operation) error {
			return act(o, api.RemoveWebhook, o.named(), removed("webhook"))
		}),
	)
}

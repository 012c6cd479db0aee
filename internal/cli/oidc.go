package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/oidc"
)

func (a *app) oidcCommand() *cobra.Command {
	var change admin.ProviderChange
	set := a.operate(&cobra.Command{
		Use:   "set FILE",
		Short: "Trust an identity provider, and say what its claims give",
		Example: `  sluice oidc set oidc.yaml --client-secret @secret.txt

  issuer: https://login.example.com
  callers:
    - {when: {groups: engineering}, servers: {files: read-only}}
  console: {client_id: sluice}
  operators:
    - {when: {groups: platform}, role: admin}`,
		Args: cobra.ExactArgs(1),
	}, func(o *operation) (err error) {
		if change.Text, err = readText(o.args[0]); err != nil {
			return err
		} else if _, err := oidc.Parse(draft.Decode([]byte(change.Text))); err != nil {
			return fmt.Errorf("%s: %w", o.args[0], err)
		} else if err := readSecret("client-secret", &change.Secret); err != nil {
			return err
		}
		return act(o, api.SetProvider, change, func(p admin.ProviderInfo) string { return "People can now sign in at " + p.Issuer + "." })
	})
	set.Flags().StringVar(&change.Secret, "client-secret", "", "the secret of the console's client, from `@FILE` or @env:VARIABLE")
	return group("oidc", "Let callers and operators sign in at your identity provider", set,
		a.operate(&cobra.Command{Use: "show", Short: "Print the document", Args: cobra.NoArgs}, func(o *operation) error {
			return act(o, api.GetProvider, api.Nothing{}, func(p admin.ProviderInfo) string { return strings.TrimSuffix(p.Text, "\n") })
		}),
		a.operate(&cobra.Command{Use: "remove", Short: "Stop trusting the provider, at once", Args: cobra.NoArgs}, func(o *operation) error {
			return act(o, api.RemoveProvider, api.Nothing{}, func(api.Removed) string { return "Removed the identity provider." })
		}),
	)
}

package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/api"
)

func (a *app) addRemoteFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.gatewayURL, "url", "", "work on the gateway at this `URL`, and not on the state folder (default $SLUICE_URL)")
	cmd.Flags().StringVar(&a.tokenFile, "token", "", "read your operator's token for --url from `@FILE` (default $SLUICE_TOKEN)")
}

// remote returns the gateway that the command is to work on, or nil. A flag
// outranks a variable, so --state-dir means that folder whatever $SLUICE_URL says.
func (a *app) remote(cmd *cobra.Command) (*api.Remote, error) {
	given, address := cmd.Flags().Changed, a.gatewayURL
	state := slices.IndexFunc(stateFlags, given)
	if !given("url") && state < 0 {
		address = os.Getenv("SLUICE_URL")
	}
	switch {
	case given("url") && state >= 0:
		return nil, usagef("--url works on a gateway's state, and --%s on other state; give one of them", stateFlags[state])
	case given("url") && address == "": // a script's unset variable must not change the local store
		return nil, usagef("--url is empty; give the gateway's URL, or leave the flag out")
	case address == "" && given("token"):
		return nil, usagef("--token is for a gateway; name one with --url")
	case address == "":
		return nil, nil
	}
	token, err := a.operatorToken(cmd)
	if err != nil {
		return nil, err
	}
	remote, err := api.NewRemote(address, token)
	if err != nil {
		return nil, usageError{err}
	}
	return remote, nil
}

var stateFlags = []string{"state-dir", "state-dsn", "counters-dsn"}

// operatorToken never quotes what may be a token.
func (a *app) operatorToken(cmd *cobra.Command) (string, error) {
	if cmd.Flags().Changed("token") {
		if !strings.HasPrefix(a.tokenFile, "@") || strings.HasPrefix(a.tokenFile, "@sluice_op_") {
			return "", usagef("--token takes @FILE, since a command line shows in ps; or put the token in $SLUICE_TOKEN")
		}
		return expandOne(a.tokenFile, "the token")
	}
	if token := strings.TrimSpace(os.Getenv("SLUICE_TOKEN")); token != "" {
		return token, nil
	}
	hint := ""
	if cmd.Flags().Lookup("upstream") != nil {
		hint = "; a server's own URL is --upstream"
	}
	return "", usagef("a gateway, named by --url or $SLUICE_URL, needs a token from `sluice user add`, in $SLUICE_TOKEN or --token @FILE%s", hint)
}

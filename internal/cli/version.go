package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/wire"
)

type version struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func buildVersion() version {
	return version{wire.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func (a *app) versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Show the version",
		Args:  cobra.NoArgs,
		RunE: does(func(*cobra.Command, []string) error {
			v := buildVersion()
			if asJSON {
				return writeJSON(a.stdout, v, indented)
			}
			return write(a.stdout, fmt.Sprintf("sluice %s (%s, %s)\n", v.Version, v.Go, v.Platform))
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one object")
	return cmd
}

package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type version struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// buildVersion returns the module's version, as the go command stamped it.
func buildVersion() version {
	v := version{"devel", runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		v.Version = info.Main.Version
	}
	return v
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

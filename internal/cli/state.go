package cli

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/store"
)

// addStateFlags adds the flags for a shared store, which Intercept's command lines may have.
func (a *app) addStateFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.stateDSN, "state-dsn", "", "")
	flags.StringVar(&a.countersDSN, "counters-dsn", "", "")
	flags.String("state-prefix", "", "") // like the next, it speaks only of Redis
	flags.StringVar(&a.failMode, "state-fail-mode", "closed", "")
	for _, name := range []string{"state-dsn", "counters-dsn", "state-prefix", "state-fail-mode"} {
		flags.Lookup(name).Hidden = true
	}
}

func (a *app) stateFolder() (string, error) {
	// Falling back to local counts would quietly multiply a limit by the number of machines.
	for name, value := range map[string]string{
		"--state-dsn": a.stateDSN, "--counters-dsn": a.countersDSN,
		"$SLUICE_STATE_DSN": os.Getenv("SLUICE_STATE_DSN"), "$SLUICE_COUNTERS_DSN": os.Getenv("SLUICE_COUNTERS_DSN"),
	} {
		if value != "" {
			return "", fmt.Errorf("%s is set, and this version of Sluice keeps state only in a local folder, not in Redis or PostgreSQL; remove it", name)
		}
	}
	if a.failMode == "open" {
		a.logger.Warn("--state-fail-mode open is for counters in Redis; with a local store, a call that cannot be recorded is refused")
	} else if a.failMode != "closed" {
		return "", usagef("--state-fail-mode must be closed or open")
	}
	if a.stateDir != "" {
		return a.stateDir, nil
	}
	return store.DefaultDir()
}

// withStore runs work on the open store.
func (a *app) withStore(options store.Options, work func(*store.Store) error) error {
	dir, err := a.stateFolder()
	if err != nil {
		return err
	}
	options.Logger = a.logger
	s, err := store.Open(dir, options)
	if err != nil {
		return err
	}
	err = work(s)
	if closeErr := s.Close(); closeErr != nil {
		a.logger.Warn("some outcomes were not written, and read as unknown: " + closeErr.Error())
	}
	return err
}

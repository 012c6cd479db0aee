package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/visible"
)

func (a *app) checkpointCommand() *cobra.Command {
	cmd := a.operate(&cobra.Command{
		Use:   "checkpoint",
		Short: "Print the heads of the log's hash chains, to keep elsewhere",
		Long: `Print the heads of the log's hash chains as JSON. Keep the output where the
store's owner cannot change it. "log verify --checkpoint FILE" then exposes even
a log that was rewritten with fresh hashes.`,
		Example: "  sluice log checkpoint > checkpoint.json",
		Args:    cobra.NoArgs,
	}, func(o *operation) error {
		checkpoint, err := api.GetCheckpoint.Call(o.ctx, o.conn, api.Nothing{})
		if err != nil {
			return err
		}
		return writeJSON(o.stdout, checkpoint)
	})
	cmd.Flags().Lookup("json").Usage = "print JSON, as this command always does"
	return cmd
}

func (a *app) verifyCommand() *cobra.Command {
	var file string
	cmd := a.operate(&cobra.Command{
		Use:   "verify",
		Short: "Check that no record of the log was changed or removed",
		Args:  cobra.NoArgs,
	}, func(o *operation) (err error) {
		var earlier api.Earlier
		if o.cmd.Flags().Changed("checkpoint") {
			if earlier.Heads, err = readCheckpoints(file); err != nil {
				return err
			}
		}
		found, err := api.VerifyLog.Call(o.ctx, o.conn, earlier)
		if err != nil {
			return err
		}
		return o.showVerification(found, o.asJSON)
	})
	cmd.Flags().StringVar(&file, "checkpoint", "", "also check against the checkpoints in `FILE`")
	return cmd
}

func (a *app) showVerification(v api.Verified, asJSON bool) error {
	var failed error
	text := fmt.Sprintf("The log is intact: %s in %s, %s.\n", visible.Count(v.Calls, "call"), visible.Count(v.Records, "record"), visible.Count(v.Chains, "chain"))
	if !v.Intact {
		text, failed = "The log is not intact:\n", errReported
	}
	if asJSON {
		return cmp.Or(writeJSON(a.stdout, v, indented), failed)
	}
	for _, problem := range v.Problems {
		text += "  " + visible.Line(problem) + "\n"
	}
	if !v.PrunedBefore.IsZero() {
		text += fmt.Sprintf("Retention has removed the records before %s.\n", v.PrunedBefore.Format(time.RFC3339))
	}
	if v.Matched > 0 {
		text += fmt.Sprintf("The checkpoint matches in %s.\n", visible.Count(v.Matched, "head"))
	}
	if v.Pruned > 0 {
		text += fmt.Sprintf("The checkpoint could not be checked in %s that retention removed; make sure that you expect the date above.\n", visible.Count(v.Pruned, "head"))
	}
	return cmp.Or(write(a.stdout, text), failed)
}

// readCheckpoints reads the output of one or more runs of `log checkpoint`, however a shell saved it.
func readCheckpoints(path string) ([]store.Head, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	var heads []store.Head
	for n := 1; ; n++ {
		var checkpoint store.Checkpoint
		switch err := json.UnmarshalDecode(decoder, &checkpoint, json.RejectUnknownMembers(true)); {
		case errors.Is(err, io.EOF) && n > 1:
			return heads, nil
		case err == nil && checkpoint.Version == store.CheckpointVersion && checkpoint.Heads != nil:
			heads = append(heads, checkpoint.Heads...)
		default:
			cause := cmp.Or(err, fmt.Errorf("it needs heads, and version %d", store.CheckpointVersion))
			return nil, fmt.Errorf("%s: value %d is not a checkpoint (%w); give the unchanged output of `sluice log checkpoint`", path, n, cause)
		}
	}
}

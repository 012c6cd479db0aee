package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"
)

// benchGrowth times each kind of input near its limit, and at a tenth of that.
func (o options) benchGrowth() error {
	s := &subject{command: []string{o.sluice, "-c", o.policy, "--state-dir", o.folder("growth"), "--", o.peer, "server"}, home: o.dir}
	return s.converse(10*time.Minute, func(c *client, _ int) error {
		exchange := func(message []byte, answers int) func() error {
			return func() (err error) {
				sent := make(chan error, 1)
				go func() { _, err := c.out.Write(message); sent <- err }()
				for i := 0; i < answers && err == nil; i++ {
					var line []byte
					if line, err = c.in.ReadBytes('\n'); err == nil && !bytes.Contains(line, []byte(smallText)) {
						err = fmt.Errorf("%w: %.300s", errNotEchoed, line)
					}
				}
				return errors.Join(err, <-sent)
			}
		}
		with := func(argument string) func() error {
			return exchange(bytes.Replace(appendCall(nil, "", 1, 42, smallText), []byte(`"amount"`), []byte(`"more":`+argument+`,"amount"`), 1), 1)
		}
		calls := func(n int) (lines []byte) {
			for id := range n {
				lines = appendCall(lines, "", int64(id), 42, smallText)
			}
			return lines
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
		fmt.Fprintln(table, "\nTen times the input\ta tenth\twhole")
		for _, input := range []struct {
			name  string
			whole int
			of    func(n int) func() error
		}{
			{"bytes of a message, each way", 31 << 20, func(n int) func() error {
				return exchange(appendCall(nil, "", 1, 42, smallText+strings.Repeat("x", n)), 1)
			}},
			{"levels of nesting", 250, func(n int) func() error { return with(strings.Repeat("[", n) + strings.Repeat("]", n)) }},
			{"members of an object", 100_000, func(n int) func() error {
				var members []byte
				for i := range n {
					members = fmt.Appendf(members, `,"k%06d":0`, i)
				}
				return with("{" + string(members[1:]) + "}")
			}},
			{"calls in a batch", 250, func(n int) func() error {
				return exchange([]byte("["+strings.ReplaceAll(strings.TrimSpace(string(calls(n))), "\n", ",")+"]\n"), 1)
			}},
			{"calls in flight", 1000, func(n int) func() error { return exchange(calls(n), n) }},
			{"tools in a policy", 45_000, func(n int) func() error {
				file := filepath.Join(o.dir, fmt.Sprint(n, ".yaml"))
				err := os.WriteFile(file, manyTools(n), 0o600)
				return func() error { return errors.Join(err, exec.Command(o.sluice, "policy", "check", file).Run()) }
			}},
		} {
			var times [2][]float64
			trials := [2]func() error{input.of(input.whole / 10), input.of(input.whole)}
			for turn := range 2 * min(o.rounds, 5) {
				began := time.Now()
				if err := trials[turn%2](); err != nil {
					return fmt.Errorf("%s: %w", input.name, err)
				}
				times[turn%2] = append(times[turn%2], time.Since(began).Seconds()*1e3)
			}
			tenth, whole := quantile(times[0], 0.5), quantile(times[1], 0.5)
			fmt.Fprintf(table, "%d %s\t%.2f ms\t%.2f ms (%.1f×)\n", input.whole, input.name, tenth, whole, whole/tenth)
		}
		return table.Flush()
	})
}

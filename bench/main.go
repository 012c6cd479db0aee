// Bench times Sluice in one run beside programs that only pass traffic on: a
// byte relay on stdio, and httputil.ReverseProxy on HTTP.
//
//	go run ./bench [-other PROGRAM] PATH/TO/sluice
//
// Each gateway enforces an argument rule and a rate limit on every call, in
// front of a server that answers at once. The other gateway must take
// Intercept's command line.
package main

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// The policy is in Intercept's spelling, which both gateways read.
const policy = `version: "1"
default: deny
tools:
  echo:
    rules:
      - name: small amounts
        conditions: [{path: args.amount, op: lte, value: 500}]
      - name: rate
        rate_limit: 1000000000/minute
`

type options struct {
	sluice, other, only string
	self, dir, policy   string
	rounds, calls       int
	slice               time.Duration
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "server":
		return serve(os.Stdin, os.Stdout)
	case len(args) > 1 && args[0] == "relay":
		return relay(args[1:])
	case len(args) == 1 && args[0] == "http-server":
		return listen(http.HandlerFunc(serveHTTP))
	case len(args) == 2 && args[0] == "proxy":
		return proxy(args[1])
	}
	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.other, "other", "", "another gateway to time")
	flags.StringVar(&o.only, "only", "", "stdio, http, merged, postgres, console, approvals or debuggers")
	flags.IntVar(&o.calls, "calls", 1_000_000, "calls in the log behind the console")
	flags.IntVar(&o.rounds, "rounds", 9, "turns that each subject gets; a figure is the median of its turns")
	flags.DurationVar(&o.slice, "slice", 400*time.Millisecond, "length of one measurement")
	if err := flags.Parse(args); err != nil || flags.NArg() != 1 || o.rounds < 1 {
		return errors.New("usage: bench [-other PROGRAM] [-rounds N] [-slice DURATION] PATH/TO/sluice")
	}
	o.sluice = flags.Arg(0)
	var err error
	if o.dir, err = os.MkdirTemp("", "sluice-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(o.dir)
	o.policy = filepath.Join(o.dir, "policy.yaml")
	if o.self, err = os.Executable(); err == nil {
		err = os.WriteFile(o.policy, []byte(policy), 0o600)
	}
	for _, part := range []struct {
		name string
		run  func() error
	}{{"stdio", o.benchStdio}, {"http", o.benchHTTP}, {"merged", o.benchMerged}, {"postgres", o.benchPostgres}, {"console", o.benchConsole}, {"approvals", o.benchApprovals}, {"debuggers", o.benchDebuggers}} {
		if err == nil && (o.only == "" || o.only == part.name) {
			err = part.run()
		}
	}
	return err
}

// takeTurns spreads the machine's moods over all subjects.
func (o options) takeTurns(subjects []*subject, measure func(*subject, time.Duration) error) error {
	for range o.rounds {
		for _, s := range subjects {
			if err := measure(s, o.slice); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

func (o options) benchStdio() error {
	gateway := func(name, program string) *subject {
		command := []string{program, "-c", o.policy, "--state-dir", o.folder(name), "--", o.self, "server"}
		return &subject{name: name, command: command, home: o.dir, enforces: true}
	}
	subjects := []*subject{{name: "relay", command: []string{o.self, "relay", o.self, "server"}, home: o.dir}, gateway("sluice", o.sluice)}
	if o.other != "" {
		subjects = append(subjects, gateway("other", o.other))
	}
	if err := o.takeTurns(subjects, (*subject).measure); err != nil {
		return err
	}
	return report(os.Stdout, "stdio", subjects)
}

package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// confirm asks at the terminal, and fails unless the answer is yes.
func (a *app) confirm(ctx context.Context, question string) error {
	if !isTerminal(a.stdin) {
		return usagef("%s? There is no terminal to ask on; add --yes", question)
	}
	fmt.Fprintf(a.stderr, "%s? [y/N] ", question)
	answers := make(chan string, 1)
	go func() { // ends with the process, if ctx is done first
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // the end of input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

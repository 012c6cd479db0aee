package gdbmi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/debugger/session"
)

var callWithArguments = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([$\w]+)\s*\(\s*[^)\s]`) })

// learnConvention notices a gdb that was built for Linux alone, as most are.
func (d *debugger) learnConvention(ctx context.Context) error {
	replies, err := d.all(ctx, cli("show architecture"), cli("show osabi"))
	d.unixCalls = strings.Contains(replies[0].printed, "x86-64") && strings.Contains(replies[1].printed, `currently "GNU/Linux"`)
	return err
}

// checkCalls refuses a call whose result would be silently wrong.
func (d *debugger) checkCalls(expression string) error {
	if !d.unixCalls {
		return nil
	}
	for _, call := range callWithArguments().FindAllStringSubmatch(expression, -1) {
		if name := call[1]; name[0] != '$' && !slices.Contains([]string{"sizeof", "alignof", "typeof", "print", "p", "x", "if", "output"}, name) {
			return fmt.Errorf("%w: this gdb does not know how Windows passes arguments, so it cannot call %s; work it out from variables, or call a function that takes none", session.ErrUnsupported, name)
		}
	}
	return nil
}

// captureOutput points the program's stdout and stderr at a pipe. winedbg
// gives a program a new console and no handles, so this takes calls into it,
// before its own code runs.
func (d *debugger) captureOutput(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "sluice-wine-")
	if err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, func() { _ = os.RemoveAll(folder) })
	pipe, err := namedPipe(filepath.Join(folder, "output"))
	if err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, func() { _ = pipe.Close() })
	d.follow(pipe)

	c := &caller{debugger: d}
	c.evaluate(ctx, fmt.Sprintf("$sp = $sp - %d", scratchBytes))
	_, _ = d.do(ctx, callsOn) // what follows fails too
	c.redirect(ctx, `\\?\unix`+strings.ReplaceAll(pipe.Name(), "/", `\`))
	if c.err != nil {
		d.listener().Output(fmt.Sprintf("The program's output cannot be shown: %v\n", c.err))
	}
	_, err = d.all(ctx, callsOff, fmt.Sprintf(`-data-evaluate-expression --language c "$sp = $sp + %d"`, scratchBytes))
	return err
}

// scratchBytes of the program's stack hold the texts that calls take.
const scratchBytes = 2048

// A caller calls functions in a Windows program, and does nothing after its first error. Values are decimal numbers.
type caller struct {
	*debugger
	used int
	err  error
}

func (c *caller) redirect(ctx context.Context, pipe string) {
	const (
		stdOutput, stdError = "-11", "-12"
		writeShared         = "0x41"
		fileBytes           = "(sizeof(void *) * 4 + 16)" // of msvcrt's FILE
	)
	module := func(name string) string { return c.call(ctx, "GetModuleHandleA", c.text(ctx, name)) }
	export := func(module, name string) string { return c.call(ctx, "GetProcAddress", module, c.text(ctx, name)) }
	path, kernel := c.text(ctx, pipe), module("kernel32")
	handle, setHandle := c.call(ctx, export(kernel, "_lopen"), path, writeShared), export(kernel, "SetStdHandle")
	c.call(ctx, setHandle, stdOutput, handle)
	c.call(ctx, setHandle, stdError, handle)

	// A C library that is loaded has taken its handles already.
	for _, name := range []string{"msvcrt", "ucrtbase"} {
		library := module(name)
		if library == "0" {
			continue
		}
		reopen, mode := export(library, "freopen"), c.text(ctx, "wb")
		for _, stream := range []string{"1", "2"} {
			var file string
			if name == "msvcrt" {
				file = c.call(ctx, export(library, "__iob_func")) + "+" + stream + "*" + fileBytes
			} else {
				file = c.call(ctx, export(library, "__acrt_iob_func"), stream)
			}
			c.call(ctx, reopen, path, mode, file)
		}
	}
}

func (c *caller) evaluate(ctx context.Context, expression string) string {
	var r reply
	if c.err == nil {
		r, c.err = c.do(ctx, "-data-evaluate-expression --language c "+quote(expression))
	}
	return r.str("value")
}

func (c *caller) text(ctx context.Context, text string) (address string) {
	address = c.evaluate(ctx, fmt.Sprintf("(unsigned long long)$sp + %d", c.used))
	if c.used += len(text) + 1; c.used > scratchBytes {
		c.err = errors.New("TMPDIR is too long")
	}
	if c.err == nil {
		_, c.err = c.do(ctx, fmt.Sprintf("-data-write-memory-bytes %s %x00", address, text))
	}
	return address
}

func (c *caller) call(ctx context.Context, function string, arguments ...string) string {
	if c.unixCalls {
		// Windows wants rcx, rdx and r8, and 32 spare bytes of stack; gdb fills rdi, rsi, rdx, rcx, r8, r9 and then the stack.
		a := slices.Concat(arguments, []string{"0", "0", "0"})
		arguments = []string{"0", "0", a[1], a[0], a[2], "0", "0", "0", "0", "0"}
	}
	types := strings.TrimSuffix(strings.Repeat("void *,", len(arguments)), ",")
	return c.evaluate(ctx, fmt.Sprintf("(unsigned long long)((void *(*)(%s))%s)(%s)", types, function, strings.Join(arguments, ",")))
}

package dap

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-dap"

	"github.com/sluice/sluice/internal/debugger/session"
)

// pythonCut is less than the length of any text that debugpy has shortened.
const pythonCut = 60_000

// plainPath matches the names that only look a value up. Others hold text of the program's, such as a key's repr.
var plainPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL_][\pL\d_]*(\.[\pL_][\pL\d_]*|\[\d+\]|\['[\w .-]*'\])*$`)
})

func (py *python) present(ctx context.Context, in frame, scope session.Scope, found []dap.Variable) []dap.Variable {
	topLevel := scope == session.Globals || scope == session.Locals && in.Name == "<module>"
	found = slices.DeleteFunc(found, func(v dap.Variable) bool {
		switch v.Type {
		case "module", "function", "type", "ABCMeta":
			return topLevel
		case "method", "builtin_function_or_method":
			return scope != session.Locals && !strings.HasSuffix(v.EvaluateName, "]")
		}
		return v.Name == "len()"
	})
	for i, v := range found {
		if len(v.Value) > pythonCut && (v.Type == "str" || v.Type == "bytes") && plainPath().MatchString(v.EvaluateName) {
			lookup := v.EvaluateName
			if scope == session.Globals {
				lookup = ownModule + lookup
			}
			if whole, err := in.evaluate(ctx, "clipboard", fmt.Sprintf("%s[:%d]", lookup, session.MaxValue)); err == nil {
				found[i].Value = whole.Value
			}
		}
	}
	return found
}

// Evaluate implements [session.Debugger].
func (py *python) Evaluate(ctx context.Context, at session.Place, expression string) (session.Variable, error) {
	in, err := py.frameAt(ctx, at)
	if err != nil {
		return session.Variable{}, err
	}
	result, err := in.evaluate(ctx, "clipboard", expression) // the one context in which nothing is shortened
	return py.adopt(in, result)[0], lastLine(err)
}

// lastLine drops the traceback through debugpy's own code.
func lastLine(err error) error {
	if err == nil || !strings.HasPrefix(err.Error(), "Traceback") {
		return err
	}
	return errors.New(err.Error()[strings.LastIndexByte(err.Error(), '\n')+1:])
}

// ownModule goes before a global's name. An expression's globals() is only a copy.
const ownModule = `__import__("sys").modules[__name__].`

// Assign implements [session.Debugger].
func (py *python) Assign(ctx context.Context, at session.Place, name, value string) (session.Variable, error) {
	in, err := py.frameAt(ctx, at)
	if err != nil {
		return session.Variable{}, err
	}
	place := name
	if plainPath().MatchString(name) && !strings.ContainsAny(name, ".[") {
		// Left to itself, debugpy would make a local that hides the global.
		global, err := in.evaluate(ctx, "watch", fmt.Sprintf("%q not in locals() and %[1]q in globals()", name))
		if err != nil {
			return session.Variable{}, err
		}
		if global.Value == "True" {
			place = ownModule + name
		}
	}
	if _, err := in.evaluate(ctx, "repl", place+" = ("+value+"\n)"); err != nil {
		return session.Variable{}, lastLine(err)
	}
	result, err := py.Evaluate(ctx, at, place)
	result.Name = name
	return result, err
}

// loadedFiles lists the script and the modules outside the standard library and debugpy. Without a
// frame debugpy returns only what is raised. A script that waits for a client is in argv, and not yet __main__.
const loadedFiles = `raise Exception("files=" + (lambda sys, os: "\0".join(
    os.path.abspath(f)
    for f in [object.__getattribute__(m, "__dict__").get("__file__") for m in list(sys.modules.values()) if issubclass(type(m), type(sys))] + sys.argv[:1]
    if isinstance(f, str) and os.path.isfile(f) and not f.endswith((".so", ".pyd", ".pyc"))
    and not {"debugpy", "pydevd"} & set(f.split(os.sep))
    and ("-packages" in f or not f.startswith(os.path.dirname(os.__file__) + os.sep))
).encode("utf-8", "surrogateescape").hex())(__import__("sys"), __import__("os")))`

var raisedFiles = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`Exception: files=([0-9a-f]*)`) })

// Files implements [session.Debugger].
func (py *python) Files(ctx context.Context) (files []string, err error) {
	for i, p := range py.everyProcess() {
		_, err := frame{process: p}.evaluate(ctx, "clipboard", strings.ReplaceAll(loadedFiles, "\n", " "))
		var names []byte
		if match := raisedFiles().FindStringSubmatch(fmt.Sprint(err)); match != nil {
			names, err = hex.DecodeString(match[1])
		}
		if err != nil && i == 0 {
			return nil, fmt.Errorf("debugpy cannot list the program's files: %w", lastLine(err))
		}
		files = append(files, strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 })...)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

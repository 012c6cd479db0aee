package inspector

import (
	"context"
	"strings"
)

// Node calls this function of its own between compiling a CommonJS module and running it.
// V8's instrumentation breakpoint, which serves for ES modules, misses those.
const (
	loaderScript   = "node:internal/modules/helpers"
	loaderFunction = "function makeRequireFunction("
)

// loadHooks hold each new script back until its breakpoints are bound.
type loadHooks struct {
	loader           string // the id of loaderScript
	commonJS, module string // V8's ids, while they are set
}

// adjustHooks keeps the hooks only while a breakpoint waits for a script, since they slow loading.
func (d *debugger) adjustHooks(ctx context.Context) error {
	wanted := false
	for _, b := range d.breakpoints {
		wanted = wanted || !b.binding.Bound || b.Function != ""
	}
	h := &d.loads
	if !wanted {
		for _, id := range []*string{&h.commonJS, &h.module} {
			if *id != "" {
				if _, err := d.conn.call(ctx, "Debugger.removeBreakpoint", params{BreakpointID: *id}); err != nil {
					return err
				}
				*id = ""
			}
		}
		return nil
	}
	if h.module == "" {
		r, err := d.conn.call(ctx, "Debugger.setInstrumentationBreakpoint", params{Instrumentation: "beforeScriptExecution"})
		if err != nil {
			return err
		}
		h.module = r.BreakpointID
	}
	if h.commonJS != "" || h.loader == "" {
		return nil
	}
	r, err := d.conn.call(ctx, "Debugger.getScriptSource", params{ScriptID: h.loader})
	if err != nil {
		return err
	}
	at := strings.Index(r.Source, loaderFunction)
	if at < 0 {
		h.loader = ""
		return nil
	}
	r, err = d.conn.call(ctx, "Debugger.setBreakpoint", params{Location: location{h.loader, positionOf(r.Source, at+len(loaderFunction))}})
	h.commonJS = r.BreakpointID
	return err
}

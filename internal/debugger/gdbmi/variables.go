package gdbmi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/debugger/session"
)

// A node is a value that has parts. gdb makes an object for it only when they are asked for.
type node struct {
	at         session.Place
	expression string
	object     string
}

const (
	usualElements = 200 // of an array or a text; gdb's default
	maxGlobals    = 200
)

func (d *debugger) refer(n *node) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.nodes = append(d.nodes, n)
	return len(d.nodes)
}

// forgetVariables returns the commands that free gdb's objects. d.mu is held.
func (d *debugger) forgetVariables() (commands []string) {
	for _, object := range d.objects {
		commands = append(commands, "-var-delete "+object)
	}
	d.nodes, d.objects, d.listed = nil, nil, nil
	clear(d.texts)
	return commands
}

func (d *debugger) createObject(ctx context.Context, at session.Place, expression string) (value, error) {
	r, err := d.do(ctx, in(at, "-var-create - * "+quote(expression)))
	if err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.objects = append(d.objects, r.str("name"))
	}
	return r.value, err
}

func (d *debugger) Variables(ctx context.Context, at session.Place, scope session.Scope) ([]session.Variable, error) {
	if scope == session.Globals {
		return d.globals(ctx, at)
	}
	// One listing has the types, and the other has the values of what is not simple.
	replies, err := d.all(ctx, in(at, "-stack-list-variables --simple-values"), in(at, "-stack-list-variables --all-values"))
	if err != nil {
		return nil, err
	}
	typed, valued := replies[0].get("variables").parts, replies[1].get("variables").parts
	var variables []session.Variable
	seen := map[string]bool{}
	for i, t := range typed[:min(len(typed), len(valued))] {
		name := t.str("name")
		if scope == session.Arguments && t.str("arg") == "" || seen[name] { // an inner variable hides an outer
			continue
		}
		seen[name] = true
		variables = append(variables, d.variable(ctx, at, name, session.Variable{Name: name, Type: t.str("type"), Value: valued[i].str("value")}))
	}
	return variables, nil
}

// variable completes a value that an expression without effects gave.
func (d *debugger) variable(ctx context.Context, at session.Place, expression string, v session.Variable) session.Variable {
	switch text := v.Value; {
	case isCutText(text):
		v.Value = d.readText(ctx, at, expression, text)
	case strings.HasSuffix(text, `"`), strings.HasSuffix(text, `'`), text == "0x0", strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">"):
	case strings.ContainsAny(text, "{[(") || strings.Contains(text, "0x"):
		v.Reference = d.refer(&node{at: at, expression: expression})
	}
	return v
}

func isCutText(text string) bool { return strings.HasSuffix(text, `"...`) }

// listGlobals asks Python, because gdb's own listing first reads the symbols of every library, which takes seconds.
const listGlobals = `python (lambda t: [print(s.name, s.type) for b in (t.global_block(), t.static_block()) for s in b if s.is_variable])(gdb.selected_frame().find_sal().symtab)`

// globals gives those of the frame's source file.
func (d *debugger) globals(ctx context.Context, at session.Place) ([]session.Variable, error) {
	listed, err := d.do(ctx, in(at, cli(listGlobals)))
	if err != nil {
		return nil, fmt.Errorf("cannot list the globals; choose a frame that has source, and use a gdb that has Python: %w", err)
	}
	var variables []session.Variable
	for line := range strings.Lines(listed.printed) {
		name, typeName, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !plainVariable().MatchString(name) || len(variables) == maxGlobals {
			continue
		}
		expression := "::" + name // past a local of the same name
		r, err := d.do(ctx, in(at, "-data-evaluate-expression "+quote(expression)))
		v := session.Variable{Name: name, Type: typeName, Value: r.str("value")}
		if why, refused := errors.AsType[refusal](err); refused {
			v.Value = "<" + string(why) + ">"
		} else if err != nil {
			return nil, err
		}
		variables = append(variables, d.variable(ctx, at, expression, v))
	}
	return variables, nil
}

func (d *debugger) Children(ctx context.Context, reference, start, count int) ([]session.Variable, error) {
	d.mu.Lock()
	if reference < 1 || reference > len(d.nodes) {
		d.mu.Unlock()
		return nil, fmt.Errorf("there is no reference %d; references last until the program moves, so list the variables again", reference)
	}
	n := *d.nodes[reference-1]
	d.mu.Unlock()
	if n.object == "" {
		object, err := d.createObject(ctx, n.at, n.expression)
		if err != nil {
			return nil, err
		}
		n.object = object.str("name")
	} else if _, err := d.do(ctx, "-var-update *"); err != nil { // an object keeps its value through an assignment
		return nil, err
	}
	children, err := d.listChildren(ctx, n.object, start, count)
	var variables []session.Variable
	for _, child := range children {
		v := session.Variable{Name: child.str("exp"), Type: child.str("type"), Value: child.str("value")}
		if isCutText(v.Value) { // an object keeps its text until its format is set
			v.Value = d.wholeText(ctx, "-var-set-format "+quote(child.str("name"))+" natural", v.Value)
		} else if child.number("numchild") > 0 || child.str("dynamic") == "1" && child.str("displayhint") != "string" {
			v.Reference = d.refer(&node{object: child.str("name")})
		}
		variables = append(variables, v)
	}
	return variables, err
}

// listChildren sees through the groups public, protected and private, into which gdb sorts a class's members.
func (d *debugger) listChildren(ctx context.Context, object string, start, count int) ([]value, error) {
	list := func(object string, from, to int) ([]value, error) {
		// Without a range, an update would fetch all of a container. It deletes the children beyond the range.
		d.mu.Lock()
		if d.listed == nil {
			d.listed = map[string]int{}
		}
		d.listed[object] = max(d.listed[object], to)
		reach := d.listed[object]
		d.mu.Unlock()
		r, err := d.all(ctx, fmt.Sprintf("-var-set-update-range %s 0 %d", quote(object), reach), fmt.Sprintf("-var-list-children --all-values %s %d %d", quote(object), from, to))
		return r[1].get("children").parts, err
	}
	isGroup := func(child value) bool { return child.str("type") == "" && child.str("dynamic") == "" }
	const mostGroups = 32 // with the base classes, which come first
	head, err := list(object, 0, mostGroups)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(head, isGroup) {
		return list(object, start, start+count)
	}
	var members []value
	for _, child := range head {
		group := []value{child}
		if isGroup(child) {
			if group, err = list(child.str("name"), 0, start+count); err != nil {
				return nil, err
			}
		}
		members = append(members, group...)
	}
	return members[min(start, len(members)):min(start+count, len(members))], nil
}

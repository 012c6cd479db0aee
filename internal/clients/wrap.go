package clients

import (
	"bytes"
	"slices"
)

// wrap moves the command, as it is spelled, to the front of its arguments.
func (d *draft) wrap(g Guard) {
	launch, key := launchOf(d.at())
	front := quote(append(g.args(), "--")...) + ", " + d.raw(launch.at(key))
	switch args := launch.at("args"); {
	case args == nil:
		d.add(launch.at(key), "args", "["+front+"]")
	case len(args.children) == 0:
		// The space tells unwrap that the list was there before.
		d.apply(splice{span{args.start + 1, args.start + 1}, front + " "})
	default:
		first := args.children[0].start
		d.apply(splice{span{first, first}, front + "," + d.gap(first)})
	}
	launch, key = launchOf(d.at())
	d.set(launch.at(key), quote(g.Sluice))
}

func (d *draft) unwrap() {
	launch, _ := launchOf(d.at())
	args := launch.at("args")
	command := args.children[slices.Index(args.strings(), "--")+1]
	raw, cut := d.raw(command), span{args.children[0].start, command.end}
	last := command == args.children[len(args.children)-1]
	if comma := d.commaAfter(command.end); comma >= 0 {
		cut.end = len(d.data) - len(bytes.TrimLeft(d.data[comma+1:], " \t\r\n"))
	} else if d.data[cut.end] == ' ' {
		cut.end++
	}
	if last && args.span == (span{cut.start - 1, command.end + 1}) {
		d.remove(launch, args)
	} else {
		d.apply(splice{span: cut})
	}
	launch, key := launchOf(d.at())
	d.set(launch.at(key), raw)
}

package clients

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// wrapRemote turns the URL into a command, and the headers into its env. Each
// value keeps its spelling, so the client still fills in its references.
func (d *draft) wrapRemote(e *Entry, g Guard) {
	s, headersKey := e.server, e.File.Client.headersKey
	args := append(g.args(), "--upstream", fromEnv+urlVariable)
	url, was := d.raw(d.at(s.urlKey)), quote(strings.TrimSpace(s.urlKey+" "+s.transport))

	for i, header := range s.headers {
		variable := fmt.Sprint(headerVariable, i+1)
		args = append(args, "--header", header.name+": "+fromEnv+variable)
		d.rename(d.at(headersKey, header.name), variable)
	}
	if len(s.headers) > 0 {
		d.rename(d.at(headersKey), "env")
		d.add(d.at("env", fmt.Sprint(headerVariable, len(s.headers))), urlVariable, url)
		d.add(d.at("env", urlVariable), wasVariable, was)
	} else {
		if d.at(headersKey) != nil {
			d.remove(d.at(), d.at(headersKey))
		}
		d.add(d.at(s.urlKey), "env", "{ "+d.pair(urlVariable, url)+", "+d.pair(wasVariable, was)+" }")
	}
	if s.bearerVariable != "" {
		args = append(args, "--header", bearerHeader+s.bearerVariable)
		d.set(d.at(bearerKey), "["+quote(s.bearerVariable)+"]")
		d.rename(d.at(bearerKey), "env_vars")
	}
	if s.transport != "" {
		d.set(d.at("type"), quote("stdio"))
	}
	d.add(d.at(s.urlKey), "args", "["+quote(args...)+"]")
	d.set(d.at(s.urlKey), quote(g.Sluice))
	d.rename(d.at(s.urlKey), "command")
}

// AddedVariables names what the user has put in a protected remote entry's env
// and env_vars. A URL has no place for them, so [Change.Unprotect] removes them.
func (e *Entry) AddedVariables() (names []string) {
	if e.Guard == nil || !e.Remote() {
		return nil
	}
	n := e.File.root.at(e.path...)
	names = addedToEnv(n)
	if passed := n.at("env_vars"); passed != nil {
		for _, item := range passed.children {
			if name := cmp.Or(item.at("name").String(), item.text); name != e.server.bearerVariable {
				names = append(names, name)
			}
		}
	}
	return names
}

func addedToEnv(entry *node) (names []string) {
	own := []string{urlVariable, wasVariable}
	for _, header := range flagValues(entry.at("args").strings(), "--header") {
		if _, variable, found := strings.Cut(header, ": "+fromEnv); found {
			own = append(own, variable)
		}
	}
	for _, member := range entry.at("env").members() {
		if !slices.Contains(own, member.key) {
			names = append(names, member.key)
		}
	}
	return names
}

func (d *draft) unwrapRemote(e *Entry) {
	s := e.server
	for _, name := range addedToEnv(d.at()) {
		d.remove(d.at("env"), d.at("env", name))
	}
	if s.bearerVariable == "" && d.at("env_vars") != nil {
		d.remove(d.at(), d.at("env_vars"))
	}
	for _, header := range flagValues(d.at("args").strings(), "--header") {
		if strings.HasPrefix(header, bearerHeader) {
			d.set(d.at("env_vars"), quote(s.bearerVariable))
			d.rename(d.at("env_vars"), bearerKey)
			continue
		}
		name, variable, _ := strings.Cut(header, ": "+fromEnv)
		if !d.has(d.at("env", variable)) { // a header that was added by hand would be lost
			return
		}
		d.rename(d.at("env", variable), name)
	}
	d.set(d.at("command"), d.raw(d.at("env", urlVariable)))
	d.rename(d.at("command"), s.urlKey)
	d.remove(d.at(), d.at("args"))
	d.remove(d.at("env"), d.at("env", wasVariable))
	d.remove(d.at("env"), d.at("env", urlVariable))
	if env := d.at("env"); len(env.members()) > 0 || env != nil && env.bare() {
		d.rename(env, e.File.Client.headersKey)
	} else if env != nil {
		d.remove(d.at(), env)
	}
	switch typed := d.at("type") != nil; {
	case typed && s.transport != "":
		d.set(d.at("type"), quote(s.transport))
	case typed:
		d.remove(d.at(), d.at("type"))
	case s.transport != "":
		d.add(d.at(s.urlKey), "type", quote(s.transport))
	}
}

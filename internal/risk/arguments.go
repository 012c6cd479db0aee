package risk

import (
	"slices"
	"strings"
	"sync"
)

// argumentWords gives the risk of an argument by the last word of its name, or the last two.
var argumentWords = sync.OnceValue(func() map[string]ArgumentRisk {
	table := map[string]ArgumentRisk{}
	for risk, words := range map[ArgumentRisk]string{
		Code:    "code script expression expr javascript js python lua snippet eval formula predicate applescript gcode sourcecode function+body script+body script+content",
		Command: "command cmd cmdline commandline argv shell executable exe binary bin interpreter entrypoint command+line python+path executable+path binary+path",
		Query:   "sql cypher graphql gql sparql promql logql kql jql soql statement pipeline where where+clause query+string",
		Path:    "path file filename filepath dir directory folder cwd workdir pathname dirname file+name project+root log+to",
		URL:     "url uri href endpoint webhook host hostname",
		Secret: "password passwd passphrase secret token credential apikey mnemonic authorization cookie otp jwt cvv dsn " +
			"api+key private+key secret+key access+key ssh+key seed+phrase card+number connection+string",
		Amount: "amount price cents budget lamports satoshis sats wei fee notional",
	} {
		for w := range strings.FieldsSeq(words) {
			table[w] = risk
		}
	}
	return table
})

func (d *definition) riskyArguments() []Argument {
	arguments := []Argument{}
	for i := range d.parameters {
		p := &d.parameters[i]
		if p.holds && !slices.Contains(p.types, "string") || len(p.words) == 0 || len(p.choices) > 0 {
			continue
		}
		// An array's description speaks for its elements.
		description := p.description()
		if description == "" && strings.HasSuffix(p.path, "[*]") {
			description = d.parameters[p.parent].description()
		}
		if p.risk = d.riskOf(p, description); p.risk != "" {
			arguments = append(arguments, Argument{Name: p.path, Risk: p.risk})
		}
	}
	return arguments
}

// may reports whether p can be of one of the types.
func (p *parameter) may(types ...string) bool {
	return len(p.types) == 0 || slices.ContainsFunc(p.types, func(t string) bool { return slices.Contains(types, t) })
}

func singular(text string) string {
	if stem, ok := strings.CutSuffix(text, "ies"); ok {
		return stem + "y"
	}
	if len(text) <= 2 || strings.HasSuffix(text, "ss") || text == "cents" || text == "lamports" || text == "sats" || text == "satoshis" {
		return text
	}
	return strings.TrimSuffix(text, "s")
}

func (d *definition) riskOf(p *parameter, description string) ArgumentRisk {
	last, before := singular(p.words[len(p.words)-1].lower), p.words[:len(p.words)-1]
	pair := last
	if len(before) > 0 {
		pair = before[len(before)-1].lower + "+" + last
	}
	risk, known := argumentWords()[pair]
	if !known {
		risk = argumentWords()[last]
	}
	if risk == Amount || before.says("amount") {
		if p.may("string", "number", "integer") && !d.name.says("scroll", "zoom") {
			return Amount
		}
		return ""
	}
	if !p.may("string", "array", "object") {
		return ""
	}
	about := lowerASCII(description[:min(len(description), 400)])
	switch {
	case last == "code" && (len(before) > 0 && !before.says("source", "python", "js", "javascript", "script", "lua", "user", "custom", "raw", "ruby", "function", "program", "setup") ||
		mentions(about, "iso ", "country", "currency", "airport", "postal", "coupon", "discount", "verification", "authorization", "language code", "stock", "error code")),
		last == "expression" && before.says("cron", "regular", "facial"),
		last == "token" && (before.says("page", "next", "continuation", "pagination", "sync", "max", "from", "to", "input", "output") || mentions(about, "address", "symbol")):
		return ""
	case risk != "":
		return risk
	case d.evaluates(last, pair):
		return Code
	case slices.Contains([]string{"arg", "argument", "program", "module", "env", "flag"}, last) && d.startsProgram():
		return Command
	case last == "query" && !d.name.says("search") || last == "query" && mentions(about, "sql"):
		return Query
	case p.format == "uri" || p.format == "url":
		return URL
	case p.format == "password":
		return Secret
	case (last == "source" || last == "destination") && d.name.says("file", "files", "directory", "folder"):
		return Path
	}
	return riskDescribed(about)
}

func riskDescribed(about string) ArgumentRisk {
	switch {
	case about == "" || mentions(about, "not evaluated", "never evaluated"):
		return ""
	case mentions(about, "shell command", "command to run", "command to execute", "command line", "command-line arguments"):
		return Command
	case mentions(about, "sql query", "sql statement"):
		return Query
	case mentions(about, "code to run", "code to execute", "to evaluate", "is evaluated", "python expression", "javascript function", "javascript code", "python code", "() =>"):
		return Code
	case mentions(about, "path to ", "file path", "absolute path"):
		return Path
	case strings.HasPrefix(strings.TrimPrefix(about, "the "), "url "):
		return URL
	}
	return ""
}

func mentions(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// evaluates reports an argument that a debugger reads as an expression, though elsewhere it is plain data.
func (d *definition) evaluates(last, pair string) bool {
	switch {
	case last == "condition":
		return d.debugs() || d.name.says("wait")
	case last == "location", last == "address", last == "register", last == "fmt", last == "unit",
		pair == "log+message", pair == "variable+name", pair == "var+name":
		return d.debugs()
	case last == "value":
		return d.name.says("variable", "var", "register") && d.debugs()
	}
	return false
}

// debugs reports a tool of a debugger.
func (d *definition) debugs() bool {
	if _, ok := d.with(debugging); ok {
		return true
	}
	if d.name.says("break", "until", "examine", "registers") || d.name[max(len(d.name)-1, 0):].says("source", "memory") && d.name.says("list", "read", "dump", "write") {
		return true
	}
	// A bare verb that only a debugger would offer with no object.
	return len(d.name) == 1 && d.name.says("watch", "print", "x", "jump", "advance") ||
		d.name.says("print", "inspect") && d.name.says("var", "variable") ||
		slices.ContainsFunc(d.parameters, func(p parameter) bool { return p.words.says("frame") && d.name.says("variable") })
}

// startsProgram reports a tool whose arguments may become a command line.
func (d *definition) startsProgram() bool {
	return d.name.says("run", "launch", "exec", "execute", "spawn", "start", "record", "shell", "command") ||
		slices.ContainsFunc(d.parameters, func(p parameter) bool { return p.words.says("command", "cmd", "binary", "executable", "cwd") })
}

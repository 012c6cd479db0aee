// Peer is the benchmark's server, and the programs that Sluice is timed beside. It is
// apart from the benchmark so that it starts at once, and so flatters no gateway.
//
//	peer server | http-server
//	peer [-commit FILE] relay COMMAND... | proxy URL
package main

import (
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
)

func main() {
	file := flag.String("commit", "", "before passing a request on, commit to a new SQLite database in this file")
	flag.Parse()
	if err := run(flag.Args(), *file); err != nil {
		log.Fatal(err)
	}
}

func run(args []string, file string) (err error) {
	var commit func(calls int) error
	if file != "" {
		if commit, err = committer(file); err != nil {
			return err
		}
	}
	switch {
	case len(args) == 1 && args[0] == "server":
		return serve(os.Stdin, os.Stdout)
	case len(args) == 1 && args[0] == "http-server":
		return listen(http.HandlerFunc(serveHTTP))
	case len(args) > 1 && args[0] == "relay":
		return relay(args[1:], commit)
	case len(args) == 2 && args[0] == "proxy":
		return proxy(args[1], commit)
	}
	return errors.New("usage: peer [-commit FILE] (server | http-server | relay COMMAND... | proxy URL)")
}

// Sluice is a gateway that checks every MCP tool call against a policy before it reaches the server.
package main

import (
	"os"

	"github.com/sluice/sluice/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }

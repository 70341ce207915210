// Relkey keeps relational tables in plain Redis or Valkey, and queries them with
// SQL. Run "relkey help" for its commands.
package main

import (
	"os"

	"github.com/relkey/relkey/internal/app/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }

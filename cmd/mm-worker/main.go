// Command mm-worker runs the jobs of a queue.
package main

import (
	"os"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/cli/serve"
)

func main() { os.Exit(cli.Main(serve.Command())) }

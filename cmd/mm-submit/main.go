// Command mm-submit queues a coding job, follows it, and prints its result.
package main

import (
	"os"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/cli/submit"
)

func main() { os.Exit(cli.Main(submit.Command())) }

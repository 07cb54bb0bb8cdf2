package sandbox

import (
	"fmt"
	"os"
	"syscall"

	"example.com/mm/internal/sandbox/supervisor"
)

// The first argument with which this binary runs itself in another role.
const (
	roleLandlock = "--mm-sandbox-landlock"
	// roleConfined is the supervisor under Landlock.
	roleConfined = "--mm-sandbox-confined"
)

// The roles are taken here, not in main, so that every program and test that
// imports the package can start boxes with no second binary to install.
func init() {
	if len(os.Args) < 3 {
		return
	}
	var err error
	switch os.Args[1] {
	case roleConfined:
		err = supervisor.Run(os.Args[2], confineSignals)
	case roleLandlock:
		err = enterLandlock(os.Stdin, os.Args[2])
	default:
		return
	}
	// Not os.Exit: in a binary built for tests, its hooks sleep or write coverage files.
	if err != nil {
		fmt.Fprintln(os.Stderr, "mm sandbox:", err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

package testkit

import (
	"fmt"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// MainWithoutLeaks is for a TestMain. It runs a package's tests, and fails them if a goroutine outlives them.
func MainWithoutLeaks(m *testing.M) {
	if code := m.Run(); code != 0 {
		os.Exit(code)
	}
	// goleak waits less than a second, which is too little on a busy machine.
	deadline := time.Now().Add(10 * time.Second)
	for err := goleak.Find(); err != nil; err = goleak.Find() {
		if time.Now().After(deadline) {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

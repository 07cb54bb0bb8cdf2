//go:build !linux

package sandbox

import (
	"errors"
	"io"
	"slices"
	"syscall"
)

// Away from Linux there is only the mode "none", in which process groups are
// the one handle on what a command started, and memory and processes are not bounded.

func machineMemoryMB() int     { return 0 }
func protectSupervisor() error { return nil }
func tagChildren(uint64)       {}
func leaveKeyring()            {}
func (s *supervisor) watch()   {}

func (s *supervisor) started(c *child) {
	// Forget empty groups, whose numbers the system may give to others.
	s.groups = slices.DeleteFunc(s.groups, func(group int) bool { return syscall.Kill(-group, 0) != nil })
	s.groups = append(s.groups, c.pid)
}

func killCommand(c *child) { _ = syscall.Kill(-c.pid, syscall.SIGKILL) }

func (s *supervisor) killAll() {
	for _, group := range s.groups {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
}

func landlockABI() int                      { return 0 }
func enterLandlock(io.Reader, string) error { return errors.ErrUnsupported }
func confineSignals() error                 { return errors.ErrUnsupported }

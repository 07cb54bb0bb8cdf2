//go:build !linux

package supervisor

import (
	"slices"
	"syscall"
)

// Away from Linux there is only the mode "none", in which process groups are
// the one handle on what a command started, and memory and processes are not bounded.

// MachineMemoryMB is 0, for unknown.
func MachineMemoryMB() int { return 0 }

func protectSupervisor() error { return nil }
func tagChildren(uint64)       {}
func leaveKeyring()            {}
func (s *supervisor) watch()   {}

// commandGroups holds every command's process group, under the lock of this process's one supervisor.
var commandGroups []int

func (s *supervisor) started(c *child) {
	// Forget empty groups, whose numbers the system may give to others.
	commandGroups = slices.DeleteFunc(commandGroups, func(group int) bool { return syscall.Kill(-group, 0) != nil })
	commandGroups = append(commandGroups, c.pid)
}

func killCommand(c *child) { _ = syscall.Kill(-c.pid, syscall.SIGKILL) }

func (s *supervisor) killAll() {
	for _, group := range commandGroups {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
}

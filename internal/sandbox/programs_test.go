package sandbox

import "testing"

// These tests do what a project's own scripts and tests commonly do.

func TestRunUnpacksAnotherUsersArchive(t *testing.T) {
	inModes(t, confinedModes, func(t *testing.T, mode string) {
		b := emptyBox(t, Options{Mode: mode})
		equal(t, b.ok("echo packed >f && tar czf f.tgz --owner=4711 --group=4711 f && rm f && tar xzf f.tgz && cat f"), "packed")
	})
}

func TestRunIsNotRootUnderBubblewrap(t *testing.T) {
	b := emptyBox(t, Options{Mode: ModeBubblewrap})
	equal(t, b.ok(`test "$(id -u)" != 0 && test -O . && test -O ~ && echo "$(id -un) $(id -gn) $USER"`), "mm mm mm")
}

package doctor

import (
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

// machine is what decides why bubblewrap does not run.
type machine struct {
	os        string
	root      fs.FS
	installed bool
}

func thisMachine() machine {
	_, err := exec.LookPath("bwrap")
	return machine{runtime.GOOS, os.DirFS("/"), err == nil}
}

func (m machine) bubblewrapFix() string {
	is := func(setting, value string) bool {
		text, _ := fs.ReadFile(m.root, "proc/sys/"+setting) // most kernels lack most of these
		return strings.TrimSpace(string(text)) == value
	}
	contained := slices.ContainsFunc([]string{".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io"}, func(mark string) bool {
		_, err := fs.Stat(m.root, mark)
		return err == nil
	})
	switch {
	case m.os != "linux":
		return "Run the worker on Linux, or pass --sandbox none on a machine that holds nothing else."
	case !m.installed:
		return "Install the package bubblewrap, such as with: sudo apt install bubblewrap"
	case contained:
		return "This container must be allowed user namespaces; docs/sandbox.md has the flags for Docker. Or accept Landlock, with the container as the outer wall."
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "AppArmor keeps user namespaces from bubblewrap. Install the profile that comes with mm: " +
			"sudo cp deploy/apparmor/bwrap /etc/apparmor.d/ && sudo apparmor_parser --replace /etc/apparmor.d/bwrap"
	case is("kernel/unprivileged_userns_clone", "0"):
		return "Allow user namespaces: sudo sysctl kernel.unprivileged_userns_clone=1"
	case is("user/max_user_namespaces", "0"):
		return "Allow user namespaces: sudo sysctl user.max_user_namespaces=15000"
	}
	return "Let the worker use user namespaces: take away the seccomp filter, or systemd's RestrictNamespaces, that it runs under. See docs/sandbox.md."
}

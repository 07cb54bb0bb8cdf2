package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// environment builds a command's variables from nothing. Later wins: the
// toolchains' settings, the box's own, PassEnv, the job's, the command's.
func (b *Box) environment(s *session, dir string, cmd Command) []string {
	env := maps.Clone(s.gateway.env)
	if b.host.network.setting == NetworkOff && !cmd.Setup {
		for _, tool := range ecosystem.Those[ecosystem.Isolated](b.host.tools.all) {
			maps.Copy(env, tool.Offline(b.described()))
		}
	}
	maps.Copy(env, b.env)
	env["PWD"] = dir
	for _, entry := range cmd.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return ecosystem.Environ(env)
}

func (b *Box) baseEnvironment() map[string]string {
	env := maps.Clone(b.host.tools.Env)
	maps.Copy(env, map[string]string{
		"PATH": b.searchPath(), "HOME": filepath.Join(b.seen.Own, "home"), "TMPDIR": b.seen.Tmp,
		"USER": b.userName(), "LOGNAME": b.userName(), "TERM": "dumb",
		// The machine's git settings may hold credentials, and git gives up on a file that it may not read.
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0",
	})
	for _, tool := range b.host.tools.all {
		entered := tool.Enter(b.described())
		if front, ok := entered["PATH"]; ok { // a toolchain's own programs come first
			entered["PATH"] = front + string(filepath.ListSeparator) + env["PATH"]
		}
		maps.Copy(env, entered)
	}
	// Landlock cannot hide that the user is root, and root's tar restores owners, which takes a capability.
	if b.host.mode == ModeLandlock && os.Geteuid() == 0 {
		env["TAR_OPTIONS"] = "--no-same-owner"
	}
	for _, name := range b.host.opts.PassEnv {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	maps.Copy(env, b.spec.Env)
	return env
}

// searchPath is the worker's PATH, and then where the toolchains install programs.
func (b *Box) searchPath() string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	for _, bin := range b.host.tools.Bins {
		dirs = append(dirs, filepath.Join(b.seen.Own, bin))
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

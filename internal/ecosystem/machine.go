package ecosystem

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// Machine is what boxes need to know of the worker's compilers and package managers.
type Machine struct {
	// Home is the worker's, CacheDir and StdDir are the sandbox's, and Self is this program.
	Home, CacheDir, StdDir, Self string

	Env   map[string]string // free of credentials
	Files map[string][]byte // settings free of credentials, by their path in Folders.Own
	Bins  []string          // where tools install programs, in Folders.Own
	// Paths are to be readable, and Hidden never.
	Paths, Hidden []string
	// Harmless are hidden settings that may be read under Landlock, where a tool that finds one but cannot open it gives up.
	Harmless []string
	// Sources are the package sources that boxes reach through the proxy.
	Sources []*url.URL
}

// Carry gives boxes a variable, unless it is empty.
func (m *Machine) Carry(name, value string) {
	if value != "" {
		m.Env[name] = value
	}
}

// CarryPaths gives boxes a variable of the worker's, with the files and folders that it names.
func (m *Machine) CarryPaths(name string) {
	m.Carry(name, os.Getenv(name))
	m.Paths = append(m.Paths, filepath.SplitList(os.Getenv(name))...)
}

// CarryHome gives boxes a folder that its tool would look for in the home, which is another inside a box.
func (m *Machine) CarryHome(name, usual string) {
	dir := cmp.Or(os.Getenv(name), filepath.Join(m.Home, usual))
	if _, err := os.Stat(dir); err == nil {
		m.Carry(name, dir)
		m.Paths = append(m.Paths, dir)
	}
}

// AddSource allows a package source, and returns its URL without credentials.
func (m *Machine) AddSource(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	u.User = nil
	if strings.Contains(u.Scheme, "http") {
		m.Sources = append(m.Sources, u)
	}
	return u.String()
}

var userInfo = lazy.Regexp(`://[^/\s]*@`)

// WithoutPasswords takes the credentials out of the URLs in a text.
func WithoutPasswords(text string) string { return userInfo().ReplaceAllString(text, "://") }

// HomeOf returns the folder above that of a program on the PATH, or "".
func HomeOf(program string) string {
	found, err := exec.LookPath(program)
	if err == nil {
		found, err = filepath.EvalSymlinks(found)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(found))
}

// AskJSON runs a toolchain where no project's settings apply.
func AskJSON[T any](ctx context.Context, answer *T, args ...string) error {
	var stderr phrase.Ending
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = "/", &stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, answer)
	}
	if err != nil {
		return fmt.Errorf("`%s` failed; fix it or take it off the PATH: %w: %s", strings.Join(args[:2], " "), cmp.Or(ctx.Err(), err), stderr.String())
	}
	return nil
}

// Environ lists variables as a process takes them, sorted.
func Environ(env map[string]string) []string {
	return phrase.Each(slices.Sorted(maps.Keys(env)), func(name string) string { return name + "=" + env[name] })
}

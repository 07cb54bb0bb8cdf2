package gitops

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mm/internal/text/phrase"
)

// git is a way to run git: where, and with which settings. It is a value, and
// its methods return changed copies.
type git struct {
	// dir is the working folder; with a runner, it is relative to the checkout.
	dir string
	// runner, if set, runs git in a checkout that others may have written.
	runner Runner
	// user lets the user's own git config apply, for what only that knows: how
	// to reach a remote, and how to read the user's checkout.
	user bool
	env  []string
	// config holds key=value pairs, which win over every config file.
	config []string
	stdin  []byte
	// stall, if set, ends a git that prints nothing for so long.
	stall time.Duration
	// limit, if set, bounds standard output.
	limit int64
}

const (
	// runnerTimeout bounds a git in a sandbox, where a pipe may stand in for any file.
	runnerTimeout = 5 * time.Minute
	// runnerOutput bounds what is read from a git in a sandbox.
	runnerOutput = 64 << 20
)

var (
	quietEnv = []string{"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never"}
	fixedEnv = []string{"LC_ALL=C", "GIT_NO_REPLACE_OBJECTS=1", "GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files"}
	aloneEnv = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"}

	fixedConfig = []string{"core.hooksPath=" + os.DevNull, "core.fsmonitor=", "gc.auto=0", "maintenance.auto=false", "color.ui=false"}
	// Git reads these two files from the home folder even with no config.
	aloneConfig = []string{"core.excludesFile=" + os.DevNull, "core.attributesFile=" + os.DevNull}

	// userVariables are the prefixes of git's variables that say how to reach a
	// remote or where the user's config is. All others are strays.
	userVariables = []string{"GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_ALLOW_PROTOCOL=", "GIT_AUTHOR_", "GIT_CONFIG_GLOBAL=",
		"GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=", "GIT_CONFIG_COUNT=", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"}
)

// through returns a git that the runner runs in a folder of its checkout.
func through(runner Runner, dir string) git {
	return git{runner: timed{runner, runnerTimeout}, dir: dir, limit: runnerOutput}
}

func (g git) withEnv(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) withConfig(config ...string) git {
	g.config = slices.Concat(g.config, config)
	return g
}

func (g git) withInput(stdin []byte) git {
	g.stdin = stdin
	return g
}

// withPaths gives paths on standard input, as -z wants them.
func (g git) withPaths(paths []string) git {
	return g.withInput([]byte(strings.Join(paths, "\x00") + "\x00"))
}

// line runs git and returns the one line that it prints.
func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// records runs a git that was given -z and returns what it lists.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

func (g git) run(ctx context.Context, args ...string) error {
	_, err := g.output(ctx, args...)
	return err
}

// output is the one place where git is run. If git itself fails, the error is an *exitError.
func (g git) output(ctx context.Context, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	alive := func() {}
	if g.stall > 0 {
		timer := time.AfterFunc(g.stall, func() {
			stop(fail(ErrTransient, "the remote was silent for %s during git %s: check the network, or try again", g.stall, args[0]))
		})
		defer timer.Stop()
		alive = func() { timer.Reset(g.stall) }
	}
	runner, dir := g.runner, g.dir
	if runner == nil {
		runner, dir = Host{Dir: g.dir, user: g.user}, ""
	}

	var stdout, stderr []byte
	ok, err := runner.Exec(ctx, dir, append([]string{"git"}, args...), g.environment(), bytes.NewReader(g.stdin), writerFunc(func(p []byte) {
		alive()
		if g.limit > 0 && int64(len(stdout)+len(p)) > g.limit {
			stop(tooLarge(g.limit, ""))
			return
		}
		stdout = append(stdout, p...)
	}), writerFunc(func(p []byte) {
		alive()
		stderr = tail(append(stderr, p...))
	}))
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("git %s: %w", args[0], err)
	case !ok:
		return nil, &exitError{verb: args[0], output: string(stderr)}
	}
	return stdout, nil
}

func isUserVariable(variable string) bool {
	return slices.ContainsFunc(userVariables, func(p string) bool { return strings.HasPrefix(variable, p) })
}

// environment returns the variables that carry g's settings.
func (g git) environment() []string {
	env, config, count := slices.Concat(quietEnv, fixedEnv), fixedConfig, 0
	if g.user {
		// Ours follow the config that the user passes in the same way.
		count, _ = strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	} else {
		env, config = append(env, aloneEnv...), slices.Concat(config, aloneConfig)
	}
	for _, pair := range slices.Concat(config, g.config) {
		key, value, _ := strings.Cut(pair, "=")
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	return slices.Concat(env, []string{"GIT_CONFIG_COUNT=" + strconv.Itoa(count)}, g.env)
}

// tail keeps the end of git's messages, in whole lines: progress comes first, the cause last.
func tail(text []byte) []byte {
	const keep = 16 << 10
	if len(text) <= keep {
		return text
	}
	text = text[len(text)-keep:]
	return text[bytes.IndexAny(text, "\r\n")+1:]
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// alternates is the variable that lends git these object folders.
func alternates(dirs ...string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	quoted := phrase.Each(dirs, func(dir string) string { return `"` + escape.Replace(dir) + `"` })
	return "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, ":")
}

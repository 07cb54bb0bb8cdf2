package ecosystem

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// StaysWarm is how long caches count as warm while the dependencies stay the
// same. After it, the repository's own packages have drifted enough to compile again.
const StaysWarm = 24 * time.Hour

// Toolchain is the worker's installation of an ecosystem, as the sandbox uses it.
// It may also be a Compiler, a Proxy, Proxied, Isolated or a Locator.
type Toolchain interface {
	// Enter readies a new box, and returns the variables that its commands get.
	Enter(Box) map[string]string
	// Share says how an entry of the caches is shared. Another toolchain's is Unshared. warmed is the
	// folder of caches that were just filled, where an entry may be unfinished; it is "" for those that were kept.
	Share(warmed, path string, isDir bool) Sharing
	// Warm downloads a checkout's dependencies into a box's caches. It must run no code of theirs, or of the repository's.
	Warm(context.Context, Warmer)
}

// Compiler is a Toolchain that also compiles ahead of the checks.
type Compiler interface {
	// BuildEnv returns those of a job's variables that Compile heeds, and a key that changes when what it compiles would.
	BuildEnv(jobEnv map[string]string) (env map[string]string, key string)
	// FollowsTree reports whether Compile is called for each new tree, and not only after StaysWarm or a change to Traits.Pins.
	FollowsTree(Warmer) bool
	// Usual returns the folders of the projects that any job is likely to build.
	Usual(Warmer) []string
	// Compile builds its own among the projects in some folders. It has a box to itself, of which only what it keeps is left.
	Compile(ctx context.Context, w Warmer, dirs []string)
}

// Proxy is a Toolchain whose packages the worker fetches for a box.
type Proxy interface {
	// Serve returns a handler for the paths below Gateway.URL, and the variables that lead the tools there.
	Serve(Gateway) (Handler, map[string]string)
}

// Handler answers a request for a path below Gateway.URL.
type Handler func(w http.ResponseWriter, r *http.Request, path string)

// Gateway is one box's way to a Proxy.
type Gateway struct {
	URL string
	// Open says that the box may also reach any public host by itself.
	Open      bool
	Transport http.RoundTripper
	// Private says whether a private package may be fetched, and with which environment for git. Nil refuses all.
	Private func(ctx context.Context, name string) (gitEnv []string, err error)
}

// Proxied is a Toolchain whose own settings may name the proxy through which the worker reaches its package sources.
type Proxied interface {
	// ProxyFor returns the proxy for a host, or nil. The worker's HTTPS_PROXY and HTTP_PROXY come first.
	ProxyFor(host string) *url.URL
}

// Isolated is a Toolchain that must be told when there is no network.
type Isolated interface {
	// Offline returns variables for a command that is about to run without one.
	Offline(Box) map[string]string
}

// Locator is a Toolchain with package sources that no setting names.
type Locator interface {
	// HasSource reports whether a program, known by its User-Agent, asks for one of them.
	HasSource(ctx context.Context, client *http.Client, userAgent string, asked func(*url.URL) bool) bool
}

// Box is one sandbox.
type Box struct {
	// Inside has its folders as its commands see them, and Outside as the worker does.
	Inside, Outside Folders
	// FixedPaths says that Inside is the same for every box.
	FixedPaths bool
	// Env is the job's.
	Env map[string]string
}

// Folders are where a box's files are.
type Folders struct {
	Checkout, Tmp string
	// Own holds its home and its caches. It can only read Repo, the repository's caches, and Std, the built standard library.
	Own, Repo, Std string
	// Self is this program.
	Self string
}

// Warmer works in a box on a copy of a checkout. After an error of the sandbox or of Do, it does nothing more.
type Warmer interface {
	// Tree returns the checkout's files, as they were before any command.
	Tree() *Tree
	// Dirs returns the folders that hold one of Traits.Pins.
	Dirs(pin string) []string
	// Env has the variables that Compiler.BuildEnv kept.
	Env() map[string]string
	// Box starts the box, unless a command has.
	Box() Box
	// Run runs a command that may fail; stdout may be nil.
	Run(ctx context.Context, dir string, stdout io.Writer, args ...string) (ok bool)
	// Download runs one that has the next job call Warm again if it fails, unless the worker lacks the program.
	Download(ctx context.Context, program, dir string, args ...string) (ok bool)
	// Do takes a step outside the box.
	Do(step func() error)
	// Keep takes one when the box's processes have ended.
	Keep(step func() error)
	// Again asks for steps in a second box, which stands for the second of a job's.
	Again(steps func())
}

// Sharing says how an entry of a repository's cache gets into a box's.
type Sharing int

// The ways of sharing.
const (
	Unshared Sharing = iota // locks, logs, and what is quickly made again
	Descend                 // a folder to which the box may add
	Link                    // never changes, so a link to the read-only original serves
	Clone                   // the tool writes it in place
)

// ShareFolders is Toolchain.Share for a cache that has one rule for all files below each of some folders.
func ShareFolders(rules map[string]Sharing, path string, isDir bool) Sharing {
	for dir, how := range rules {
		inside := strings.HasPrefix(path+"/", dir+"/")
		if isDir && (inside || strings.HasPrefix(dir, path+"/")) {
			return Descend
		} else if inside {
			return how
		}
	}
	return Unshared
}

package gitops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// The kinds of failure that callers tell apart with errors.Is. The error's own
// text is one line with the cause and the fix.
var (
	// ErrTransient is a failure that the same call may get past later.
	ErrTransient = errors.New("the remote is out of reach for now")
	// errNoRepository is an address with no repository behind it.
	errNoRepository = errors.New("no such repository")
	// ErrNoAccess means that credentials are missing or were refused.
	ErrNoAccess = errors.New("no access")
	// ErrNotAllowed is a repository or submodule that Options.Allow refused.
	ErrNotAllowed = errors.New("the repository is not allowed")
	// ErrNoBranch is a branch or commit that the remote does not have.
	ErrNoBranch = errors.New("no such branch")
	// errUnsupported is a repository that cannot be worked on, such as a SHA-256 one.
	errUnsupported = errors.New("unsupported repository")
	// ErrBranchMoved means that the branch is not where the caller expects it:
	// it moved, was deleted, or was to be new and exists.
	ErrBranchMoved = errors.New("the branch moved")
	// ErrConflict is a change that does not merge with what its branch has become.
	ErrConflict = errors.New("the change conflicts")
	// ErrBranchBlocked is a name that another branch uses as a folder, or the reverse.
	ErrBranchBlocked = errors.New("the branch name is blocked")
	// ErrRefused is a push that branch protection or a hook turned down.
	ErrRefused = errors.New("the push was refused")
	// errOversize is a refusal for the size of a push.
	errOversize = fmt.Errorf("%w for its size", ErrRefused)
	// errFumbled is a ref that the remote rejected with no sign of a rule. It may pass, or last for good.
	errFumbled = fmt.Errorf("%w, perhaps by mishap", ErrRefused)
	// errForbidden is a 403 from a web server that had just let the same credentials list its refs.
	errForbidden = fmt.Errorf("%w to this request", ErrNoAccess)
	// errNoAtomic is a remote that cannot update several refs as one.
	errNoAtomic = errors.New("no atomic pushes")
	// errStale is a push that git itself held back, as a ref was not at the value named.
	errStale = errors.New("a ref has another value")
	// ErrRewritten means that the remote has dropped the base, which a push would bring back.
	ErrRewritten = errors.New("the base was rewritten")
	// ErrTooLarge is a change past Options.MaxBytes, or one of too many files.
	ErrTooLarge = errors.New("the change is too large")
	// ErrBadObjects is a pack that is damaged, incomplete or unsafe to check out.
	ErrBadObjects = errors.New("the objects were refused")
	// ErrWorkspace is a checkout whose files git cannot stage, such as an unreadable one.
	ErrWorkspace = errors.New("the workspace cannot be read")
	// errNoChange is a Plan whose tree is the base's.
	errNoChange = errors.New("nothing changed")
)

// failure is a sentence for the user that also is one of the kinds.
type failure struct {
	kind error
	text string
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

func fail(kind error, format string, args ...any) error {
	return &failure{kind, fmt.Sprintf(format, args...)}
}

// exitError is a git that ran and failed.
type exitError struct {
	verb   string
	output string
}

func (e *exitError) Error() string { return "git " + e.verb + ": " + gist(e.output) }

// failed reports whether err is from git itself, and not from running it.
func failed(err error) bool {
	var exit *exitError
	return errors.As(err, &exit)
}

var (
	// rejection is git's line for a ref that the remote would not update, with the remote's reason.
	rejection = lazy.Regexp(`(?m)^ ! \[remote rejected\] +\S+ -> \S+ \((.*)\)\s*$`)
	// mishap is a reason that is no decision: the remote failed, or the ref only shares another's fate.
	mishap = anyOf(`^(atomic (transaction|push) fail|cannot lock ref|failed to (lock|update ref|write)|unpacker error|unable to migrate|internal server error|failure$)`)
)

// decisions finds a ref that the remote chose to refuse. What else it prints, such
// as the name of a file or of another ref's fate, then does not make that an outage.
func decisions(output string) bool {
	return slices.ContainsFunc(rejection().FindAllStringSubmatch(output, -1), func(match []string) bool { return !mishap(match[1]) })
}

// causes is searched in order. The specific comes first, since git ends most
// failures with the same general words.
var causes = []struct {
	words      func(output string) bool
	kind       error
	cause, fix string
}{
	{anyOf(`branch is currently checked out`), ErrRefused, "the branch is checked out in %s", "publish on another branch"},
	{anyOf(`refusing to allow .* to create or update workflow`), ErrRefused, "%s takes no change to a workflow from this token", "give it the Workflows permission, or the workflow scope, and retry the job"},
	// A forge's hooks decline a push when they cannot reach their own server.
	{anyOf(`(?m)^remote: \w+: internal (server error|api (unreachable|error))`), ErrTransient, "%s is failing", "try again later"},
	{anyOf(`(error:|http) 413|exceeds maximum allowed size`), errOversize, "%s takes no push of this size", "raise its limit, or that of its web server"},
	{decisions, ErrRefused, "%s refused the push", "meet its rules, or publish on another branch or as a pull request"},
	{anyOf(`\(stale info\)`), errStale, "a ref of %s is not where it was expected", "retry the job"},
	{anyOf(`no space left on device|disk quota exceeded`), ErrTransient, "a disk is full while talking to %s", "free some space"},
	{anyOf(`mismatched algorithms|support this repository's hash`), errUnsupported, "%s names its objects with SHA-256", "use a SHA-1 repository"},
	{anyOf(`does not support --atomic`), errNoAtomic, "%s takes no atomic pushes", "push one ref at a time"},
	{anyOf(`promisor remote|lazy fetching`), errUnsupported, "%s is a partial clone that lacks some objects", "give its origin's URL instead"},
	{anyOf(`dubious ownership|unsafe repository`), ErrNoAccess, "%s belongs to another user", "add it to git's safe.directory"},
	{anyOf(`host key verification failed`), ErrNoAccess, "the host key of %s is unknown or has changed", "check it, and connect once with ssh to record it"},
	{anyOf(`certificate`), ErrNoAccess, "the certificate of %s is not trusted", "name its authority in GIT_SSL_CAINFO"},
	{anyOf(`permission denied \(`), ErrNoAccess, "no ssh key was accepted for %s", "load one with ssh-add, or use an https URL and a token"},
	{anyOf(`could not read (username|password)|credentials for \S+ not found`), ErrNoAccess, "%s needs credentials, or does not exist", "set its forge's token, such as GITHUB_TOKEN, or a git credential helper"},
	{anyOf(`rpc failed; http 403`), errForbidden, "no access to %s", "check its rules, and that the token has the rights"},
	{anyOf(`authentication failed|authorization error|(error:|http) 40[13]|permission denied|permission to \S+ denied|access denied|insufficient permission`), ErrNoAccess, "no access to %s", "check that the token or key is valid and has the rights"},
	{anyOf(`not our ref|unadvertised object|couldn't find remote ref`), ErrNoBranch, "%s does not have the commit", "push it there, or start from a branch that it has"},
	{anyOf(`repository (\S+ )?not found|(not appear to be|not) a git repository|repository does not exist|cannot find repository|error: 404|not valid: `), errNoRepository, "no repository at %s", "check the address, and that your credentials may see it"},
	{anyOf(`cannot lock ref|failed to (lock|update ref|write)|atomic transaction failed`), ErrTransient, "%s could not update a branch", "if that lasts, look there for a .lock file that a killed git left"},
	{anyOf(`could not resolve|couldn't connect|failed to connect|connection (refused|reset|closed|timed)|timed out|i/o timeout|unreachable|no route to host|(error:|http) (5\d\d|429|408)|server error|commit_refs|empty reply|early eof|hung up|unexpected disconnect|rpc failed|recv failure|broken pipe|tls connection|transfer closed|send failure|not closed cleanly|ssl_read|gnutls|http/?2 (stream|framing)|invalid index-pack output|bytes of (length header|body)|expected flush|bad line length|protocol error`), ErrTransient, "cannot reach %s", "check the address and the network, or try again"},
	{anyOf(`remote rejected`), errFumbled, "%s did not take the push", "retry the job, and if that fails too, see the server's log"},
}

func anyOf(words string) func(output string) bool {
	pattern := lazy.Regexp(`(?i)` + words)
	return func(output string) bool { return pattern().MatchString(output) }
}

// classify turns git's failure to talk to a remote into one of the kinds.
func classify(err error, remote Remote) error {
	var exit *exitError
	if !errors.As(err, &exit) {
		return err
	}
	// A repository may be called "certificate".
	output := strings.ReplaceAll(exit.output, remote.URL, "URL")
	for _, c := range causes {
		if c.words(output) {
			return fail(c.kind, c.cause+" (%s): %s", remote.Key(), gist(exit.output), c.fix)
		}
	}
	return fmt.Errorf("%s: %w", remote.Key(), err)
}

var sizeWords = anyOf(`too (large|big)|size limit|(file|blob|object) size|larger than|GH001`)

// RefusedForSize reports whether a remote refused a push for how much it holds, and not for what.
func RefusedForSize(err error) bool {
	return errors.Is(err, errOversize) || errors.Is(err, ErrRefused) && sizeWords(err.Error())
}

// blame gives a failure of git itself a kind, and leaves others, such as a cancellation, alone.
func blame(err, kind error) error {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return fail(kind, "%v: %s", kind, gist(exit.output))
	}
	return err
}

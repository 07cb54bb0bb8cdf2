package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"example.com/mm/internal/text/lazy"
)

// Remote is the address of a repository.
type Remote struct {
	// URL is what git is given. For a local repository it is an absolute path.
	URL string
	// Host is in lower case, with a port only if that is not the scheme's own,
	// and Path has no ".git" and no outer slashes. A local repository has no
	// Host, and its absolute path as Path.
	Host, Path string
	Local      bool
}

// Key is the repository's normalised name: "host/path", or the absolute path.
func (r Remote) Key() string {
	if r.Local {
		return r.Path
	}
	return r.Host + "/" + r.Path
}

// IsWeb reports whether it is reached by http or https, and so with a token.
func (r Remote) IsWeb() bool {
	return strings.HasPrefix(r.URL, "https://") || strings.HasPrefix(r.URL, "http://")
}

var (
	shorthand    = lazy.Regexp(`^\w[\w-]*/[\w.-]+$`)
	scpLike      = lazy.Regexp(`^(?:(\w[\w.+-]*)@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\]):(.+)$`)
	helperSyntax = lazy.Regexp(`^[\w+.-]*::`)
	hostName     = lazy.Regexp(`^(\w[\w.-]*|[0-9a-f]*:[0-9a-f:.]+)$`)
	tokenLike    = lazy.Regexp(`^(gh[pousr]_|github_pat_|glpat-|[0-9a-f]{40}$)`)
	defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22"}
)

// ParseRemote reads a repository's address as a user gives it: an https, http,
// ssh or file URL, ssh's host:path, a local path, or, where no such path exists,
// owner/name on server, if that is not "". A folder inside a checkout stands for the checkout.
func ParseRemote(repo, server string) (Remote, error) {
	repo = strings.TrimSpace(repo)
	if _, err := os.Stat(repo); err == nil {
		return localRemote(repo)
	}
	if server != "" && shorthand().MatchString(repo) {
		repo = strings.TrimRight(server, "/") + "/" + strings.TrimSuffix(repo, ".git") + ".git"
	}
	return parseAddress(repo)
}

func parseAddress(address string) (Remote, error) {
	switch {
	case address == "":
		return Remote{}, errors.New("no repository given: name a URL, a path or owner/name")
	case strings.ContainsFunc(address, unicode.IsControl):
		return Remote{}, errors.New("the repository's address holds a control character: type it again")
	case strings.HasPrefix(address, "-"), helperSyntax().MatchString(address):
		return Remote{}, errors.New("the repository's address is an option or a command for git: give an https, http or ssh URL, or a path")
	case strings.Contains(address, "://"):
		return parseURL(address)
	}
	if m := scpLike().FindStringSubmatch(address); m != nil {
		if m[1] == "" && strings.Contains(m[3], "@") {
			return Remote{}, errPassword
		}
		return hostedRemote(address, strings.ToLower(m[2]), m[3])
	}
	return localRemote(address)
}

var errPassword = errors.New("the repository's URL holds a password or token, which would be stored with the job: take it out, and set its forge's token, such as GITHUB_TOKEN, or a git credential helper")

func parseURL(address string) (Remote, error) {
	u, err := url.Parse(address)
	if err != nil {
		// The parser's message would repeat the URL, with any password in it.
		return Remote{}, errors.New("the repository's URL is malformed: write it as https://host/owner/name, ssh://user@host/owner/name or user@host:owner/name")
	}
	if _, has := u.User.Password(); has || tokenLike().MatchString(u.User.Username()) {
		return Remote{}, errPassword
	}
	if u.Scheme == "file" && (u.Host == "" || u.Host == "localhost") {
		name, _ := url.PathUnescape(address[len("file://")+len(u.Host):])
		return localRemote(cmp.Or(name, "/"))
	}
	host := strings.ToLower(u.Hostname())
	switch {
	case defaultPorts[u.Scheme] == "":
		return Remote{}, fmt.Errorf("%s:// addresses of this form are not supported: give an https, http or ssh URL, or a path", u.Scheme)
	case !hostName().MatchString(host) || strings.HasPrefix(u.User.Username(), "-"):
		return Remote{}, errors.New("the repository's URL has no valid host: write it as https://host/owner/name")
	case strings.ContainsAny(address, "?#"):
		return Remote{}, errors.New("the repository's URL has a ? or # part: give the URL that you would clone")
	}
	if port := u.Port(); port != "" && port != defaultPorts[u.Scheme] {
		host = net.JoinHostPort(host, port)
	} else if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	// Git knows schemes in lower case only.
	return hostedRemote(u.Scheme+address[len(u.Scheme):], host, u.Path)
}

func hostedRemote(address, host, path string) (Remote, error) {
	path = strings.Trim(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	// With "..", the path would match an allowed pattern and lead elsewhere.
	odd := func(part string) bool { return part == "" || part == "." || part == ".." }
	if slices.ContainsFunc(strings.Split(path, "/"), odd) || strings.HasPrefix(path, "-") ||
		strings.ContainsFunc(path, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return Remote{}, fmt.Errorf("%q on %s is not a repository's path: give the URL that you would clone", path, host)
	}
	return Remote{URL: address, Host: host, Path: path}, nil
}

// localRemote does not insist that the path exists: it may be on a worker's disk.
func localRemote(dir string) (Remote, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Remote{}, err
	}
	if root, _, err := findRoot(context.Background(), dir); err == nil {
		dir = root
	}
	return Remote{URL: dir, Path: dir, Local: true}, nil
}

// CheckBranchName says why git would not take name for a branch.
func CheckBranchName(name string) error {
	if why := refProblem(name); why != "" {
		return fmt.Errorf("%q cannot be a branch's name, as it %s: choose another", name, why)
	}
	return nil
}

func refProblem(name string) string {
	switch {
	case name == "":
		return "is empty"
	case name == "HEAD" || name == "@":
		return "is git's word for the current commit"
	case name[0] == '-':
		return "starts with a dash"
	case strings.HasSuffix(name, "."):
		return "ends with a dot"
	case strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == 0x7f }):
		return "holds a space or a control character"
	case strings.ContainsAny(name, `~^:?*[\`), strings.Contains(name, ".."), strings.Contains(name, "@{"):
		return `holds one of ~ ^ : ? * [ \ .. @{`
	}
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == "":
			return "has a slash at an end, or two in a row"
		case part[0] == '.' || strings.HasSuffix(part, ".lock"):
			return "has a part that starts with a dot or ends with .lock"
		case len(part) > 250:
			// Git locks a branch with a file of its name and ".lock".
			return "has a part of over 250 bytes"
		}
	}
	return ""
}

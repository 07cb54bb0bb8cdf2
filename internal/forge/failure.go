package forge

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	requestTimeout = 2 * time.Minute
	// maxWait lets an hourly rate limit run out.
	maxWait = 61 * time.Minute
)

// UnavailableError means that the forge is down or is limiting requests, and
// that the same call may work later.
type UnavailableError struct {
	// Wait is how long to leave the forge alone.
	Wait time.Duration
	text string
}

func (e *UnavailableError) Error() string { return e.text }

var errRedirect = errors.New("it redirects to another address")

// httpClient follows a redirect only within the forge, because the token goes with it.
var httpClient = &http.Client{
	Timeout: requestTimeout,
	CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 || !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method {
			return fmt.Errorf("%w, %s://%s", errRedirect, next.URL.Scheme, next.URL.Host)
		}
		return nil
	},
}

// failure is a request that did not work, in terms common to the forges.
type failure struct {
	status  int // 0 if no reply came
	header  http.Header
	message string
	cause   error
}

func newFailure(reply *http.Response, message string, cause error) *failure {
	if transport, ok := errors.AsType[*url.Error](cause); ok {
		return &failure{message: transport.Err.Error(), cause: cause}
	}
	if reply == nil {
		return &failure{message: message, cause: cause}
	}
	return &failure{status: reply.StatusCode, header: reply.Header, message: message, cause: cause}
}

func (f *failure) Error() string {
	if f.status == 0 {
		return f.message
	}
	if f.message == "" || strings.Contains(f.header.Get("Content-Type"), "html") {
		return fmt.Sprintf("%d %s", f.status, http.StatusText(f.status))
	}
	return fmt.Sprintf("%d %s", f.status, f.message)
}

func (f *failure) says(words string) bool {
	return strings.Contains(strings.ToLower(f.message), words)
}

func (f *failure) limited() bool {
	hinted := f.header.Get("Retry-After") != "" || f.header.Get("X-Ratelimit-Remaining") == "0" || f.says("rate limit")
	return f.status == http.StatusTooManyRequests || f.status == http.StatusForbidden && hinted ||
		f.status == http.StatusUnprocessableEntity && f.says("submitted too quickly")
}

// exists means that another worker opened the pull request first.
func (f *failure) exists() bool {
	return (f.status == http.StatusConflict || f.status == http.StatusUnprocessableEntity) && f.says("already exists")
}

// misaddressed means that what answers there is not the forge's API.
func (f *failure) misaddressed() bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](f.cause)
	lookup, badName := errors.AsType[*net.DNSError](f.cause)
	isPage := f.status != 0 && f.status < 500 && !strings.Contains(f.header.Get("Content-Type"), "json")
	return badCertificate || badName && lookup.IsNotFound || isPage && f.status != http.StatusUnauthorized ||
		errors.Is(f.cause, errRedirect) || errors.Is(f.cause, http.ErrSchemeMismatch)
}

// wait says whether another try is worth making, and after how long.
func (f *failure) wait(attempt int) (wait time.Duration, again bool) {
	backoff := time.Second << (attempt - 1)
	switch {
	case f.limited():
		backoff *= 60 // GitHub asks for a minute where it names no time
	case f.exists():
		return backoff - time.Second, true
	case f.misaddressed(), f.status >= 300 && f.status < 500:
		return 0, false
	}
	if seconds, err := strconv.ParseInt(f.header.Get("Retry-After"), 10, 32); err == nil {
		return max(time.Duration(seconds)*time.Second, time.Second), true
	}
	if until, ok := f.until(); ok {
		// The forge's own clock is the one that counts.
		now, err := http.ParseTime(f.header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		return max(until.Sub(now), time.Second), true
	}
	return backoff, true
}

func (f *failure) until() (time.Time, bool) {
	if until, err := http.ParseTime(f.header.Get("Retry-After")); err == nil {
		return until, true
	}
	reset, err := strconv.ParseInt(f.header.Get("X-Ratelimit-Reset"), 10, 64)
	return time.Unix(reset+1, 0), err == nil && f.header.Get("X-Ratelimit-Remaining") == "0"
}

// explain gives the cause and the mend in one line.
func (f *failure) explain(s site, repo slug) string {
	switch {
	case f.limited():
		return fmt.Sprintf("%s is limiting requests (%s): try again later", s.name, f)
	case f.misaddressed():
		return fmt.Sprintf("found no %s API at %s (%s): check %s", s.name, s.api, f, s.urlVar)
	case f.status < 300:
		return fmt.Sprintf("cannot reach %s at %s (%s): check %s, or try again later", s.name, s.api, f, s.urlVar)
	case f.status >= 500:
		return fmt.Sprintf("%s at %s is failing (%s): try again later", s.name, s.api, f)
	case f.status == http.StatusUnauthorized:
		return fmt.Sprintf("%s refused the token (%s): set %s to one that is valid on %s", s.name, f, s.tokenVar, s.web)
	case f.status == http.StatusForbidden && f.says("actions is not permitted"):
		return fmt.Sprintf("GitHub Actions may not open pull requests in %s: allow it under Settings, Actions, General, or use another token", repo)
	case f.status == http.StatusForbidden:
		return fmt.Sprintf("%s denied access to %s (%s): give %s write access to its contents and pull requests", s.name, repo, f, s.tokenVar)
	case f.status == http.StatusNotFound:
		return fmt.Sprintf("%s did not find %s or a branch of it (%s): check the names, and that %s may see the repository", s.name, repo, f, s.tokenVar)
	case f.exists():
		return fmt.Sprintf("%s has a pull request for this branch of %s but does not list it: look for it there", s.name, repo)
	case f.says("no commits between"):
		return fmt.Sprintf("%s sees nothing to merge in %s (%s): the base already has this change, so delete the branch", s.name, repo, f)
	}
	return fmt.Sprintf("%s refused the pull request in %s (%s): check that both branches exist, or open it by hand", s.name, repo, f)
}

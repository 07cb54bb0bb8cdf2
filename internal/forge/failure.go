package forge

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"example.com/mm/internal/text/safetext"
)

// maxMessage bounds what is repeated of a forge's words, in characters.
const maxMessage = 200

// Failure is a request that did not work, in terms common to the forges.
type Failure struct {
	Status int // 0 if no reply came
	Header http.Header
	// ByApp is set if the App itself asked, with its key.
	ByApp bool
	// Explanation, if set, gives the cause and the fix of a refusal that only this forge has.
	Explanation string
	// Overtaken is set if another write came between, so that the same call may well work.
	Overtaken bool

	message string
	cause   error
	subject string // what was asked for, if not the repository or a new pull request
}

// NewFailure takes the reply, if one came, and what the forge said in it.
func NewFailure(reply *http.Response, message string, cause error) *Failure {
	if transport, ok := errors.AsType[*url.Error](cause); ok {
		return &Failure{message: safetext.Line(transport.Err.Error(), maxMessage), cause: cause}
	}
	if reply == nil {
		return &Failure{message: safetext.Line(message, maxMessage), cause: cause}
	}
	if reply.Request != nil {
		// A server may quote what it was sent.
		_, token, _ := strings.Cut(reply.Request.Header.Get("Authorization"), " ")
		message = safetext.NewRedactor(token).Redact(message)
	}
	return &Failure{Status: reply.StatusCode, Header: reply.Header, message: safetext.Line(message, maxMessage), cause: cause}
}

// About names what was asked for, such as "pull request 3", if err is a *Failure that does not say yet. It returns err.
func About(err error, format string, args ...any) error {
	if failed, ok := errors.AsType[*Failure](err); ok {
		failed.subject = cmp.Or(failed.subject, fmt.Sprintf(format, args...))
	}
	return err
}

func (f *Failure) Error() string {
	if f.Status == 0 {
		return f.message
	}
	if f.message == "" || strings.Contains(f.Header.Get("Content-Type"), "html") {
		return fmt.Sprintf("%d %s", f.Status, http.StatusText(f.Status))
	}
	return fmt.Sprintf("%d %s", f.Status, f.message)
}

// Says reports whether the message holds the words, which are in lower case.
func (f *Failure) Says(words string) bool {
	return strings.Contains(strings.ToLower(f.message), words)
}

// Limited means that the forge wants fewer requests.
func (f *Failure) Limited() bool {
	hinted := f.Header.Get("Retry-After") != "" || f.Header.Get("X-Ratelimit-Remaining") == "0" || f.Says("rate limit")
	return f.Status == http.StatusTooManyRequests || f.Status == http.StatusForbidden && hinted ||
		f.Status == http.StatusUnprocessableEntity && f.Says("submitted too quickly")
}

// Absent means that the forge's API answered, and has no such thing.
func (f *Failure) Absent() bool { return f.Status == http.StatusNotFound && !f.misaddressed() }

// Denied means that the credentials are good, but not for this.
func (f *Failure) Denied() bool {
	return f.Status == http.StatusForbidden && !f.Limited() && !f.misaddressed()
}

// Exists means that another worker opened the pull request first.
func (f *Failure) Exists() bool {
	return (f.Status == http.StatusConflict || f.Status == http.StatusUnprocessableEntity) && f.Says("already exists")
}

// tooLarge is the answer of a web server in front of the forge, as a rule, and so a page.
func (f *Failure) tooLarge() bool { return f.Status == http.StatusRequestEntityTooLarge }

// misaddressed means that what answers there is not the forge's API.
func (f *Failure) misaddressed() bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](f.cause)
	lookup, badName := errors.AsType[*net.DNSError](f.cause)
	isPage := f.Status != 0 && f.Status < 500 && !strings.Contains(f.Header.Get("Content-Type"), "json")
	return badCertificate || badName && lookup.IsNotFound || isPage && f.Status != http.StatusUnauthorized && !f.tooLarge() ||
		errors.Is(f.cause, errRedirect) || errors.Is(f.cause, http.ErrSchemeMismatch)
}

// wait says whether another try is worth making, and after how long.
func (f *Failure) wait(attempt int) (wait time.Duration, again bool) {
	backoff := time.Second << min(attempt-1, 5)
	switch {
	case f.Overtaken:
		return backoff, true
	case f.Limited():
		backoff *= 60 // a minute, where the forge names no time
	case f.Exists():
		return backoff - time.Second, true
	case f.misaddressed(), f.Status >= 300 && f.Status < 500:
		return 0, false
	}
	if seconds, err := strconv.ParseInt(f.Header.Get("Retry-After"), 10, 32); err == nil {
		return max(time.Duration(seconds)*time.Second, time.Second), true
	}
	if until, ok := f.until(); ok {
		return max(until.Sub(ServerTime(f.Header)), time.Second), true
	}
	return backoff, true
}

// ServerTime reads the forge's own clock, which is the one that its limits and tokens go by.
func ServerTime(header http.Header) time.Time {
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return now
	}
	return time.Now()
}

func (f *Failure) until() (time.Time, bool) {
	if until, err := http.ParseTime(f.Header.Get("Retry-After")); err == nil {
		return until, true
	}
	reset, err := strconv.ParseInt(f.Header.Get("X-Ratelimit-Reset"), 10, 64)
	return time.Unix(reset+1, 0), err == nil && f.Header.Get("X-Ratelimit-Remaining") == "0"
}

// explain gives the cause and the fix in one line.
func (f *Failure) explain(l *Link, repo Path) string {
	s, holder := l.Server, l.Server.TokenVar
	byApp := f.ByApp || s.App != nil && s.App.Minted(l.Token)
	if byApp {
		holder = "the " + s.Name + " App"
	}
	switch {
	case f.Limited():
		return fmt.Sprintf("%s is limiting requests (%s): try again later", s.Name, f)
	case f.tooLarge():
		return fmt.Sprintf("%s at %s takes no request of this size (%s): raise the limit of its web server, or set transcript to summary", s.Name, s.API, f)
	case f.misaddressed(), f.Absent() && repo.Owner == "":
		return fmt.Sprintf("found no %s API at %s (%s): check %s", s.Name, s.API, f, s.URLVar)
	case f.Status < 300:
		return fmt.Sprintf("cannot reach %s at %s (%s): check %s, or try again later", s.Name, s.API, f, s.URLVar)
	case f.Status >= 500:
		return fmt.Sprintf("%s at %s is failing (%s): try again later", s.Name, s.API, f)
	case f.Explanation != "":
		return f.Explanation
	case f.Status == http.StatusUnauthorized && byApp:
		return fmt.Sprintf("%s refused a new token of the App (%s): check that the App is still installed on %s", s.Name, f, s.Web)
	case f.Status == http.StatusUnauthorized:
		return fmt.Sprintf("%s refused the token (%s): set %s to one that is valid on %s", s.Name, f, s.TokenVar, s.Web)
	case repo.Owner == "":
		return fmt.Sprintf("%s does not let %s in (%s): check its account, and any limit on the addresses that it may come from", s.Name, holder, f)
	case f.subject != "":
		return fmt.Sprintf("%s refused %s in %s (%s): check that it exists, and that %s has access to it", s.Name, f.subject, repo, f, holder)
	case f.Status == http.StatusForbidden:
		return fmt.Sprintf("%s denied access to %s (%s): give %s write access to its contents and pull requests", s.Name, repo, f, holder)
	case f.Status == http.StatusNotFound:
		return fmt.Sprintf("%s did not find %s or a branch of it (%s): check the names, and that %s may see the repository", s.Name, repo, f, holder)
	case f.Exists():
		return fmt.Sprintf("%s has a pull request for this branch of %s but does not list it: look for it there", s.Name, repo)
	}
	return fmt.Sprintf("%s refused the pull request in %s (%s): check that both branches exist, or open it by hand", s.Name, repo, f)
}

// Refusal returns err if it is the forge's last word on a request, and else nil.
func Refusal(err error) *Failure {
	failed, ok := errors.AsType[*Failure](err)
	if !ok || failed.Status < 400 || failed.Status >= 500 || failed.Status == http.StatusUnauthorized || failed.Limited() {
		return nil
	}
	return failed
}

// OrGone is ErrGone if the forge has no such thing, and else err.
func OrGone(err error) error {
	if failed, ok := errors.AsType[*Failure](err); ok && (failed.Absent() || failed.Status == http.StatusGone) {
		return ErrGone
	}
	return err
}

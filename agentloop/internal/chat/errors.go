package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"example.com/mm/internal/text/lazy"
)

// Kind says what to do about an Error.
type Kind int

// The kinds of Error.
const (
	// Refused will not pass by itself: a wrong key, address, model or request.
	Refused Kind = iota
	// Unreachable is a server to which no connection can be made.
	Unreachable
	// Busy is a server that is loading, rate-limited, out of credit, or down behind a gateway.
	Busy
	// Faulty is a server that failed this request, and may not fail the next.
	Faulty
	// Overflow is a request that does not fit the model's context window.
	Overflow
	// Unparsed is a reply that the server could not parse as a tool call.
	Unparsed
	// Adapted is a request that the Client now knows to write another way.
	Adapted
)

// Error is a request's failure, in one line.
type Error struct {
	Kind    Kind
	Message string
	// RetryAfter is the wait that a Busy server asked for.
	RetryAfter time.Duration
	// Window is the context window in tokens, if an Overflow names it.
	Window int

	// BadKey is set when it is the key that was refused, and not the request.
	BadKey bool

	status     int
	body, said string
	cause      error
}

// ErrNoCredit is the cause of a Busy whose account cannot pay for the request.
var ErrNoCredit = errors.New("the model's account has no credit")

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// refusal returns err if it is the server's own answer, and asking again would not change it.
func refusal(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok && e.Kind == Refused && e.status != 0 {
		return e
	}
	return nil
}

func (e *Error) denied() bool { return e.BadKey || e.status == http.StatusForbidden }

func (e *Error) lacksRoute() bool {
	return e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed || e.status == http.StatusNotImplemented
}

func (e *Error) lacksModel() bool {
	return (e.status == http.StatusNotFound || e.status == http.StatusBadRequest) && noModel().MatchString(e.body)
}

var (
	overflow = lazy.Regexp(`(?i)exceed_context_size|context_length_exceeded|context size has been exceeded|maximum context length|exceeds the (?:available context|context window|maximum number of tokens)|(?:longer|greater) than the (?:context length|maximum model length)|(?:prompt|input) is too long|cannot truncate prompt|exceed context limit|exceeded model token limit|maximum prompt length|tokens exceed the configured limit|request too large|context length of only|exceeds? (?:the )?context length`)
	window   = lazy.Regexp(`(?i)(?:\bn_ctx[\\":( ]+|configured limit of |model token limit: |maximum prompt length is |context (?:length|size)(?: is| of only| of)? \(?|tokens allowed \(|maximum model length of |tokens (?:>|\\u003e) )(\d+)`)
	unparsed = lazy.Regexp(`(?i)failed to parse (?:tool call|input at pos)|error parsing tool call|tool_use_failed|does not match the expected .*format`)
	badKey   = lazy.Regexp(`(?i)api[ _]key[ _](?:not valid|invalid|expired)|pass a valid api key`)
	noModel  = lazy.Regexp(`(?i)model_not_found|"model: |not a valid model|model not exist|\b(?:models?|deployment)\b.{0,120}(?:not found|does not exist|no longer available)`)
	// These words start a message, or one that a gateway quotes. Further on, they may be quoted from the request.
	noCredit = lazy.Regexp(`(?i)(?:^|"message": ?").{0,60}(?:credit balance is too low|insufficient (?:balance|credits|funds)|credits are depleted|requires more credits|` +
		`billing hard limit|reached your specified (?:workspace )?API usage limits|key limit exceeded|budget has been exceeded)`)
	waiting = lazy.Regexp(`(?i)loading model|model is (?:still )?loading|overloaded|rate.?limit`)
)

// failure classifies an error body. One that came in a successful response has status 0.
func (c *Client) failure(status int, header http.Header, body []byte) *Error {
	e := &Error{status: status, body: string(body), said: messageIn(body)}
	said := oneLine(cmp.Or(e.said, http.StatusText(status)))
	if status != 0 {
		said = strconv.Itoa(status) + " " + said
	}
	e.Message = c.String() + " answered: " + said
	switch {
	case status == http.StatusPaymentRequired, noCredit().MatchString(said), strings.Contains(e.body, `"insufficient_quota"`):
		e.Kind, e.cause = Busy, ErrNoCredit
		e.Message = c.String() + " has no credit left for the key (" + said + "); add some to its account, or raise its spending limit"
	case status == http.StatusUnauthorized, status == http.StatusForbidden, badKey().Match(body):
		e.Message = c.String() + " refused the API key (" + said + "); set a key that it accepts"
		e.BadKey = status != http.StatusForbidden
	case unparsed().Match(body):
		e.Kind = Unparsed
	case overflow().Match(body), status == http.StatusRequestEntityTooLarge:
		e.Kind = Overflow
		if m := window().FindStringSubmatch(said + " " + e.body); m != nil {
			e.Window, _ = strconv.Atoi(m[1]) // Too many digits are as good as none.
		}
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout, status == 529,
		status/100 != 4 && waiting().Match(body):
		e.Kind, e.RetryAfter = Busy, retryAfter(header.Get("Retry-After"))
	case status == 0, status == http.StatusConflict, status >= http.StatusInternalServerError:
		e.Kind = Faulty
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		e.Message += "; check the model's name and the base URL, which usually ends in /v1"
	}
	return e
}

// messageIn finds the words in an error body: plain text, a string, or an object or a list that holds one.
func messageIn(body []byte) string {
	var text string
	var list []json.RawMessage
	var object struct{ Error, Message, Detail, Msg, Metadata json.RawMessage }
	switch {
	case json.Unmarshal(body, &text) == nil:
		if strings.IndexAny(text, "{[") == 0 {
			return messageIn([]byte(text)) // A gateway passes on its provider's body as a string.
		}
		return text
	case json.Unmarshal(body, &list) == nil && len(list) > 0:
		return messageIn(list[0])
	case json.Unmarshal(body, &object) == nil:
		// OpenRouter's own message only says that the provider failed.
		var metadata struct{ Raw json.RawMessage }
		_ = json.Unmarshal(object.Metadata, &metadata) // Most bodies have none.
		for _, field := range []json.RawMessage{metadata.Raw, object.Message, object.Error, object.Detail, object.Msg} {
			if len(field) > 0 && string(field) != "null" {
				return messageIn(field)
			}
		}
	case strings.HasPrefix(strings.TrimSpace(string(body)), "<"):
		return "" // A gateway's web page says no more than its status.
	}
	return string(body)
}

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > 500 {
		return string(line[:500]) + "…"
	}
	return string(line)
}

func retryAfter(value string) time.Duration {
	if wait, err := time.ParseDuration(value + "s"); err == nil {
		return wait
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}

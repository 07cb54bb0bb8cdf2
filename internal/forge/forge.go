// Package forge is what mm does on any forge: pull requests, issues, CI and
// webhooks, with tokens, retries and pacing. What one forge does its own way is in a
// package below this one, which exports a Kind; package forges lists them.
//
// A token is asked for each time that it is needed, so it can rotate, and is sent
// only to the scheme, host and port of its own forge.
package forge

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/mm/internal/text/safetext"
)

// Kind is what the package of a forge exports.
type Kind struct {
	// Name is for messages. In lower case, it is the forge's key under the worker's setting pace.
	Name string
	// Public, if set, is the address of the forge's own hosted service, and Aliases are other names of that host.
	Public  string
	Aliases []string
	// ServerVar names the setting with the address of the server's front page.
	ServerVar string
	// Secrets name the variables that are masked, and kept from jobs. Only one that ends in _PRIVATE_KEY may have several lines.
	Secrets []string
	// Gap is the least time between two writes, and PerHour the most writes in an hour, unless the worker sets others. 0 is no limit.
	Gap     time.Duration
	PerHour int
	// Server reads the forge's settings, and makes no request. It returns nil if they name no server.
	Server  func(Env) (*Server, error)
	Webhook Webhook
	// DraftMark starts the title of a draft that the forge does not flag as one.
	DraftMark DraftMark
	// PullsApart is set if pull requests have a series of numbers of their own, so that an issue may have the same number.
	PullsApart bool
	// Rest is how long after it has moved an Issue's Updated may stay as it is, in spite of a new comment or label.
	Rest time.Duration
	// Settings are the ways to set the forge up, for messages, the usual one first.
	Settings []string
	// Folders are where a repository keeps files for the forge, such as templates.
	Folders []string
	// Template, if set, is the path of a pull request template that only this forge reads.
	Template string
}

// Env is where a forge finds its settings.
type Env struct {
	Get func(name string) string
	// Secret returns the first of the named secrets that is set, read anew on every call.
	Secret func(names ...string) (string, error)
	// Secrets is told of each token that comes from anywhere else.
	Secrets *safetext.Redactor
	// AskCLI lets the forge's own command-line program stand in for a token that is not set.
	AskCLI bool
}

// Server is one configured forge.
type Server struct {
	// Kind is set by New.
	Kind
	Web, API *url.URL
	// Assumed is set if no setting names the server, and its token may well be meant for another.
	Assumed bool
	// Nested is set if an owner's path may have several parts, as in group/subgroup.
	Nested bool
	// OwnerPages, if set, is a folder under which an owner's pages are shown too.
	OwnerPages string
	Driver     Driver
	// Token returns "" if none is set. App, if there is one, wins wherever it is installed.
	Token func(context.Context) (string, error)
	App   App
	// URLVar, TokenVar and AddressVars name the settings of API, of Token and of both addresses.
	// Advice is a sentence on how to replace credentials that were refused.
	URLVar, TokenVar, AddressVars, Advice string

	used atomic.Bool
}

// Host returns the public service's host for one of its aliases, and any other host as it is.
func (k Kind) Host(host string) string {
	if slices.Contains(k.Aliases, host) {
		return strings.TrimPrefix(k.Public, "https://")
	}
	return host
}

func (s *Server) id() Site { return Site{Kind: strings.ToLower(s.Name), Host: s.Web.Host} }

// Options say how calls are made.
type Options struct {
	// Notify, if set, is told of each wait for a forge, and of each label or reviewer that it did not take.
	Notify func(string)
	// Pacer, if set, is asked before each write.
	Pacer Pacer
	// Patience is the most that one call spends on failed tries and the waits between
	// them. A wait that would pass it gives an *UnavailableError at once. 0 means a minute.
	Patience time.Duration
	// Sleep, if set, replaces the clock for those waits.
	Sleep func(context.Context, time.Duration) error
}

// Config is the forges that a program knows. Its copies share their cached tokens.
type Config struct {
	Options
	// Servers are in the order in which they are tried.
	Servers []*Server

	kinds []Kind
	err   error // a mistake in the settings, which only a call that needs a forge reports
}

// New sets up the forges that env names. Where two have one address, the later kind
// wins. The first always has a server, which has the owners that are given by name alone.
func New(env Env, kinds ...Kind) Config {
	c := Config{kinds: kinds}
	for _, kind := range slices.Backward(kinds) {
		s, err := kind.Server(env)
		if err != nil {
			c.Servers, c.err = nil, err
			break
		}
		if s != nil {
			s.Kind = kind
			c.Servers = append(c.Servers, s)
		}
	}
	return c
}

// Settings names the usual way to set up each forge, or all ways, to follow the word "set".
func (c Config) Settings(all bool) string {
	var ways []string
	for _, kind := range c.kinds {
		ways = append(ways, kind.Settings[0])
		if all {
			ways = append(ways, kind.Settings[1:]...)
		}
	}
	return strings.Join(ways, ", or ")
}

// Folders lists where a repository may keep files for any forge.
func (c Config) Folders() (folders []string) {
	for _, kind := range slices.Backward(c.kinds) {
		folders = append(folders, kind.Folders...)
	}
	return folders
}

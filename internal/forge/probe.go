package forge

import (
	"context"
	"slices"
	"time"
)

// Probe is what a forge made of our credentials.
type Probe struct {
	Site Site
	// URL is the forge's address. Account is "" if the credentials may not ask whose they are.
	URL, Account string
	// AddressVars and Advice are the Server's.
	AddressVars, Advice string
	// Err is nil if they were accepted. It is ErrUnauthorized if they were
	// refused, an *UnavailableError in an outage, and else a mistake in the settings.
	Err error
}

// InUse leaves out each server that is Assumed, until a repository or an owner on it has been asked for.
func (c Config) InUse() Config {
	c.Servers = slices.DeleteFunc(slices.Clone(c.Servers), func(s *Server) bool { return s.Assumed && !s.used.Load() })
	return c
}

// Probe tries the credentials of each forge that has any, and does not wait for
// one that is down. If an address in the settings is bad, the one Probe has only an Err.
func (c Config) Probe(ctx context.Context) []Probe {
	if c.err != nil {
		return []Probe{{Err: c.err}}
	}
	c.Patience = time.Nanosecond // too little for any wait
	var probes []Probe
	for _, s := range c.Servers {
		if slices.ContainsFunc(probes, func(p Probe) bool { return p.URL == s.Web.String() }) {
			continue // a forge's CI may set another forge's variables to itself
		}
		p := Probe{Site: s.id(), URL: s.Web.String(), AddressVars: s.AddressVars, Advice: s.Advice}
		var has bool
		if has, p.Err = s.hasCredentials(ctx); has {
			p.Account, p.Err = s.Driver.Probe(ctx, c.caller(s))
		}
		if has || p.Err != nil {
			probes = append(probes, p)
		}
	}
	return probes
}

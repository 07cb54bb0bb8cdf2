package githubtest

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Limits are rate limits, shared by all tokens. A count of zero means none.
type Limits struct {
	// Requests in each Window are the primary limit.
	Requests int
	Window   time.Duration
	// Writes in each WriteWindow are the secondary limit.
	Writes      int
	WriteWindow time.Duration
}

// window counts requests, from the first until its end.
type window struct {
	used int
	end  time.Time
}

func (w *window) take(most int, length time.Duration) bool {
	if now := time.Now(); !now.Before(w.end) {
		*w = window{end: now.Add(length)}
	}
	if w.used >= most {
		return false
	}
	w.used++
	return true
}

// Limit enforces rate limits from now on, with nothing spent.
func (s *Server) Limit(limits Limits) {
	defer s.lock()()
	s.limits, s.primary, s.secondary = limits, window{}, window{}
}

// Refused counts the requests that went over a limit.
func (s *Server) Refused() int {
	defer s.lock()()
	return s.refused
}

// spend returns why a request is over a limit, or "".
func (s *Server) spend(r *http.Request, header http.Header) (refusal string) {
	if most := s.limits.Requests; most > 0 {
		ok := s.primary.take(most, s.limits.Window)
		header.Set("X-Ratelimit-Limit", fmt.Sprint(most))
		header.Set("X-Ratelimit-Remaining", fmt.Sprint(most-s.primary.used))
		header.Set("X-Ratelimit-Reset", fmt.Sprint(s.primary.end.Unix()+1))
		if !ok {
			return "API rate limit exceeded"
		}
	}
	if s.limits.Writes > 0 && r.Method != http.MethodGet && r.Method != Query && !s.secondary.take(s.limits.Writes, s.limits.WriteWindow) {
		header.Set("Retry-After", fmt.Sprint(int(time.Until(s.secondary.end)/time.Second)+1))
		return "You have exceeded a secondary rate limit"
	}
	return ""
}

func getRateLimit(c call) (int, any) {
	if c.server.options.NoRateLimit {
		return problem(http.StatusNotFound, "Rate limiting is not enabled.")
	}
	core := object{"limit": c.server.limits.Requests, "used": c.server.primary.used, "remaining": c.server.limits.Requests - c.server.primary.used}
	return http.StatusOK, object{"rate": core, "resources": object{"core": core}}
}

func getUser(c call) (int, any) {
	if strings.HasPrefix(bearer(c.Request), "ghs_") {
		return problem(http.StatusForbidden, "Resource not accessible by integration")
	}
	return http.StatusOK, object{"login": Login}
}

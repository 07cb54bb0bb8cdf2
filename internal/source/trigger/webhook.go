package trigger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	secretName = "MM_WEBHOOK_SECRET"
	// MaxPayload bounds a delivery, in bytes. The events that mm reads hold a few texts of 65,536 characters at most.
	MaxPayload = 4 << 20
	// storing is the time to store a note in. A forge may give up after five seconds.
	storing = 4 * time.Second
)

// ServeHTTP takes a webhook's delivery. The answer, which the forge shows, says what became of it.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, text := s.receive(w, r)
	if text = s.redact(text); status >= http.StatusBadRequest {
		s.log.Warn().Int("status", status).Str("cause", text).Msg("refused a webhook delivery")
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	fmt.Fprintln(w, text)
}

func (s *Service) receive(w http.ResponseWriter, r *http.Request) (status int, text string) {
	secret, err := s.env.Secret(secretName)
	if err != nil {
		s.log.Error().Err(err).Msg("cannot read the webhook's secret")
	}
	if secret == "" {
		return http.StatusServiceUnavailable, "the webhook is off: set " + secretName + " on the worker"
	}
	if !s.forges.Signed(r.Header) {
		return http.StatusUnauthorized, "the delivery has no SHA-256 signature and no token: give the webhook the secret in " + secretName
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxPayload))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the delivery is over %d MiB", MaxPayload>>20)
	} else if err != nil {
		return http.StatusBadRequest, "the delivery broke off"
	}
	payload, ok := s.forges.Verify(r.Header, body, secret)
	if !ok {
		return http.StatusUnauthorized, "the signature or the token is wrong: give the webhook the secret in " + secretName
	}

	// A forge that has stopped waiting will not send it again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), storing)
	defer cancel()
	_, err = s.take(ctx, payload, 0)
	if refusal, ok := errors.AsType[*passedOver](err); ok {
		return refusal.status, refusal.why
	} else if err != nil {
		return http.StatusServiceUnavailable, "the delivery was not stored; send it again: " + err.Error()
	}
	return http.StatusAccepted, "stored"
}

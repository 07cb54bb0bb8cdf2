package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The codes of the server's errors that nats.go has no name for.
const (
	codeAccountFull       = 10002
	codeNoPeers           = 10005
	codeServerFull        = 10023
	codeTooManyConsumers  = 10026
	codeTooManyStreams    = 10027
	codeStorageFull       = 10047
	codeNotClustered      = 10074
	codeStoreFailed       = 10077
	codeMaxBytesRequired  = 10113
	codeStreamOffline     = 10118
	codeConsumerOffline   = 10119
	codeNoTier            = 10120
	codeWrongLastSequence = 10164 // on a replicated stream
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

func full(err error) bool {
	return hasCode(err, codeAccountFull, codeServerFull, codeStorageFull) || AtLimit(err) ||
		hasCode(err, codeStoreFailed) && strings.Contains(err.Error(), "no space")
}

// AtLimit reports whether a stream refused a write because of a limit of its own.
func AtLimit(err error) bool {
	return hasCode(err, codeStoreFailed) && strings.Contains(err.Error(), "exceeded")
}

// passing reports whether err comes from an outage and not from the call.
func passing(err error) bool {
	for _, outage := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded,
		nats.ErrDisconnected, nats.ErrConnectionReconnecting, jetstream.ErrNoStreamResponse, jetstream.ErrServerShutdown,
		jetstream.ErrConsumerLeadershipChanged,
	} {
		if errors.Is(err, outage) {
			return true
		}
	}
	api, ok := errors.AsType[*jetstream.APIError](err)
	// 409 is a repeat of a message that is still being replicated.
	return ok && (api.Code == 503 || api.Code == 409) || hasCode(err, codeStreamOffline, codeConsumerOffline)
}

// Outrun reports whether a write failed because it named a sequence that is no longer the last.
func Outrun(err error) bool {
	return errors.Is(err, jetstream.ErrKeyRevisionMismatch) || errors.Is(err, jetstream.ErrKeyExists) ||
		hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, codeWrongLastSequence)
}

// cure returns what to do about an error that comes from how NATS is set up; "" for any other.
func cure(err error) string {
	api, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return ""
	}
	switch api.ErrorCode {
	case codeNoPeers:
		return "NATS has no room for the streams' replicas; start all its nodes, or set MM_REPLICAS"
	case codeNotClustered:
		return "this NATS server is no cluster; unset MM_REPLICAS"
	case codeNoTier:
		return "the NATS account has no limits for that many replicas; set MM_REPLICAS to a tier that it has"
	case codeTooManyStreams:
		return fmt.Sprintf("mm needs %d streams; raise max_streams of the NATS account, or give mm an account of its own", len(shares))
	case codeTooManyConsumers:
		return "mm needs 2 consumers for each pool; raise max_consumers of the NATS account"
	}
	return ""
}

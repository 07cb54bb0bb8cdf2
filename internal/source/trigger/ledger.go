package trigger

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/streams"
	"example.com/mm/queue"
)

// The keys in the fleet's store. Each note has a key of its own, so that
// deleting those that were dealt with cannot lose one that has just come.
const (
	noteKeys   = "trigger.note."   // <thread>.<random>
	ledgerKeys = "trigger.ledger." // <thread>
	capKeys    = "trigger.cap."    // <repository>
	pollKeys   = "trigger.poll."   // <repository>
)

func repoName(address string) string { return kv.Name(strings.ToLower(address)) }

// note says that a thread is worth a look. A thread keeps one for as long as it has a job under way.
type note struct {
	Repo string `json:"repo"`
	forge.Ref
	Made time.Time `json:"made"`
	// Since, if set, is the time from which comments count. Earlier ones are history.
	Since time.Time `json:"since,omitzero"`
	// Comment is the id of the comment that a delivery was about.
	Comment string `json:"comment,omitempty"`
	// Sighting is the issue as a delivery showed it, with the label on.
	Sighting *sighting `json:"sighting,omitempty"`
}

type sighting struct {
	Title   string    `json:"title"`
	Body    string    `json:"body"`
	Updated time.Time `json:"updated"`
	// Labelled is set if the delivery says that the label was added just then.
	Labelled bool `json:"labelled,omitempty"`
}

func (n note) thread() string { return repoName(n.Repo) + "-" + n.Key() }

func (s *Service) leave(ctx context.Context, n note) error {
	n.Made = time.Now()
	return kv.Put(ctx, s.store, noteKeys+n.thread()+"."+rand.Text(), n)
}

// ledger is what has been done about a thread.
type ledger struct {
	// Holder may change the ledger and write to the thread, until Until.
	Holder string    `json:"holder,omitempty"`
	Until  time.Time `json:"until"`
	// Heeded are the notes that the last look took in, and Since the earliest time that any note gave.
	Heeded []string  `json:"heeded,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// Known are the ids of the labellings and comments that need no further decision.
	Known []string `json:"known,omitempty"`
	Runs  []*run   `json:"runs,omitempty"`
	// Failures counts the looks in a row that failed. The next is not before Retry.
	Failures int       `json:"failures,omitempty"`
	Retry    time.Time `json:"retry,omitzero"`
}

// run is a request that was decided on, until its comment has its last text.
type run struct {
	// Asks are the ids of what it answers. The first is the run's own.
	Asks []string `json:"asks"`
	// Source is the address of the comment that asked, if one did.
	Source string `json:"source,omitempty"`
	// A run has a Refusal, or a Spec until that is submitted as Job.
	Refusal string      `json:"refusal,omitempty"`
	Spec    *queue.Spec `json:"spec,omitempty"`
	Job     string      `json:"job,omitempty"`
	// Comment is ours, and Shown a digest of its text.
	Comment int64  `json:"comment,omitempty"`
	Shown   string `json:"shown,omitempty"`
	// Question is set while the job's question stands in the comment.
	Question  *question `json:"question,omitempty"`
	Cancelled string    `json:"cancelled,omitempty"`
	Delayed   bool      `json:"delayed,omitempty"`
	OnPull    bool      `json:"on_pull,omitempty"`
	Alone     bool      `json:"alone,omitempty"`
}

type question struct {
	// Turn is how many requests the model had had, which tells this question from the next.
	Turn int `json:"turn"`
	// Before has the last id of each kind of comment that came before it. Times are too coarse for that.
	Before map[forge.CommentKind]int64 `json:"before"`
}

var (
	errHeld = errors.New("another worker has the thread")
	errLost = errors.New("another worker took the thread over")
)

// hold is one worker's lease on a ledger.
type hold struct {
	store       *kv.Store
	key, holder string
	lease       time.Duration
}

func (l *ledger) held() bool { return l.Holder != "" && time.Now().Before(l.Until) }

func (s *Service) hold(ctx context.Context, thread string) (hold, ledger, error) {
	h := hold{s.store, ledgerKeys + thread, rand.Text(), s.lease}
	l, err := kv.Change(ctx, s.store, h.key, func(l *ledger) error {
		if l.held() && l.Holder != h.holder {
			return errHeld
		}
		l.Holder, l.Until = h.holder, time.Now().Add(h.lease)
		return nil
	})
	return h, l, err
}

// change renews the lease, and edits the ledger if the lease is still ours.
func (h hold) change(ctx context.Context, edit func(*ledger)) error {
	_, err := kv.Change(ctx, h.store, h.key, func(l *ledger) error {
		if l.Holder != h.holder {
			return errLost
		}
		edit(l)
		l.Until = time.Now().Add(h.lease)
		return nil
	})
	return err
}

// keep renews the lease until stop is called. The context ends if it cannot.
func (h hold) keep(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for streams.Pause(ctx, h.lease/3) == nil {
			renewal, end := context.WithTimeout(ctx, h.lease*2/3)
			if err := h.change(renewal, func(*ledger) {}); err != nil {
				cancel(err)
			}
			end()
		}
	}()
	return ctx, func() { cancel(nil); <-done }
}

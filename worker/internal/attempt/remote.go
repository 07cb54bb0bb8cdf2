package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/config"
	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/streams"
	"example.com/mm/queue"
)

// LocalOutage is how long a person at a terminal is kept waiting for something
// that is down, unless their config sets a maxWait.
const LocalOutage = 45 * time.Second

// Waits says how long a job waits for something outside that is down.
type Waits struct {
	// Max is the job's maxWait, and Asked says that a config sets it.
	Max   time.Duration
	Asked bool
	// Hurried says that a person is waiting for the job, and has not said for how long.
	Hurried bool
	// Patience is how long the job waits for a forge or a remote before it lets go of its worker.
	Patience time.Duration
}

// Waits takes the job's config, or an empty one if that has not been read.
func (a *Attempt) Waits(cfg config.Job) Waits {
	asked := cmp.Or(cfg.MaxWait, a.Spec.MaxWait(), queue.DefaultMaxWait)
	w := Waits{Max: a.Host.Settings.Limits.Cap(config.Job{MaxWait: asked}).MaxWait, Asked: cfg.MaxWaitSet || a.Spec.MaxWait() > 0}
	w.Patience = min(a.Host.Settings.Lease, w.Max)
	if a.Host.Local {
		w.Hurried, w.Patience = !w.Asked, min(LocalOutage, w.Max)
	}
	return w
}

// Remote is the zero Remote if the job's address is wrong, which Fetch reports.
func (a *Attempt) Remote() gitops.Remote {
	remote, _ := a.Host.Remote(a.Spec.Repo)
	return remote
}

// KnownForge returns the job's repository on a configured forge, however the job delivers; else nil.
func (a *Attempt) KnownForge(ctx context.Context) *forge.Repo {
	hasty := a.Host.Forges
	hasty.Patience = time.Second
	repo, _ := a.Host.ForgeFor(ctx, queue.Spec{Repo: a.Spec.Repo}, hasty) // an error is as good as no forge
	return repo
}

// WithFreshToken gives an exchange with the remote a second try if it is
// refused, since a token can expire between being read and being used.
func (a *Attempt) WithFreshToken(exchange func() error) error {
	err := exchange()
	if !errors.Is(err, gitops.ErrNoAccess) || !a.Remote().IsWeb() {
		return err
	}
	a.Host.Forges.Refresh(a.Remote().URL)
	return exchange()
}

// Persist outlasts a brief outage of the remote.
func (c Clone) Persist(ctx context.Context, exchange func() error) error {
	deadline := time.Now().Add(c.Waits(c.Config).Patience)
	for wait := time.Second; ; wait *= 2 {
		err := c.WithFreshToken(exchange)
		if !errors.Is(err, gitops.ErrTransient) || space.Full(err) || wait > time.Until(deadline) {
			return err
		}
		c.Warn(fmt.Sprintf("%v; trying again in %s", err, wait))
		if err := streams.Pause(ctx, wait); err != nil {
			return err
		}
	}
}

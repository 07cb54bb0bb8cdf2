package job

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/pacer"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// outage is something outside that a job can wait for: so long at first, and up to a limit in all.
type outage struct {
	cause       error
	wait, limit time.Duration
	// need is set if the worker has it down, and so leaves the job alone until it is back.
	need queue.Need
}

// situation is all that decides whether a job waits.
type situation struct {
	attempt.Waits
	spec          queue.Spec
	remote        gitops.Remote
	model         string
	lease, waited time.Duration
	local         bool
	// fetched says that the job has reached its repository before, and onForge that a configured forge has that.
	fetched, onForge bool
	// refusing are the hosts of the forges that refuse the worker's credentials.
	refusing []string
}

// outage finds out the job's situation, and tells the worker what is down.
func (j *job) outage(ctx context.Context, err error) *outage {
	s := situation{
		Waits: j.Waits(j.config), spec: j.Spec, remote: j.Remote(), model: j.model.Name,
		lease: j.Host.Settings.Lease, waited: j.Claim.Waited(), local: j.Host.Local, fetched: j.record.Base != queue.Base{},
	}
	if !s.Hurried && (errors.Is(err, forge.ErrUnauthorized) || errors.Is(err, gitops.ErrNoAccess)) {
		s.refusing = j.Host.CheckForges(ctx)
	}
	if !s.Hurried && !s.fetched && errors.Is(err, gitops.ErrTransient) {
		s.onForge = j.KnownForge(ctx) != nil
	}
	o := s.outage(err)
	if down, ok := errors.AsType[*agentloop.UnavailableError](err); ok && o != nil && o.need != "" {
		j.Host.ModelDown(ctx, s.model, down)
	}
	return o
}

// outage is the one place where errors become waits. It returns nil if waiting is no use.
func (s situation) outage(err error) *outage {
	wait := min(max(s.waited/2, s.lease/3), 10*s.lease)
	spent, isSpent := errors.AsType[*pacer.SpentError](err)
	model, modelDown := errors.AsType[*agentloop.UnavailableError](err)
	unavailable, forgeDown := errors.AsType[*forge.UnavailableError](err)
	switch {
	case space.Full(err):
		return nil
	case isSpent && (!s.Hurried || s.spec.Priority == queue.PriorityLow):
		// Those who wait for one budget must not all come back at once.
		return &outage{cause: spent, wait: spent.Wait + rand.N(s.lease), limit: s.Max}
	case s.Hurried, modelDown && s.local:
		return nil
	case modelDown && model.Faulty:
		return &outage{cause: model, wait: wait, limit: min(s.Max, 10*s.lease)}
	case modelDown:
		return &outage{model, max(s.lease/3, model.Wait), s.Max, queue.NeedModel(s.model)}
	case forgeDown:
		return &outage{cause: unavailable, wait: max(wait, unavailable.Wait), limit: s.Max}
	case errors.Is(err, forge.ErrUnauthorized) && len(s.refusing) == 1:
		// Over ssh, the forge may go by another host than the remote.
		return &outage{err, s.lease / 3, s.Max, queue.NeedForge(s.refusing[0])}
	case errors.Is(err, forge.ErrUnauthorized),
		errors.Is(err, gitops.ErrNoAccess) && s.remote.IsWeb() && slices.Contains(s.refusing, s.remote.Host):
		return &outage{err, s.lease / 3, s.Max, queue.NeedForge(s.remote.Host)}
	case !errors.Is(err, gitops.ErrTransient):
		return nil
	case !s.fetched && !s.onForge:
		// An address that has never answered may just be mistyped.
		return &outage{cause: err, wait: wait, limit: min(s.Max, 4*s.lease)}
	case !s.fetched && s.spec.Batch != "" && !s.Asked:
		// While one repository waits, its batch's next run cannot start.
		return &outage{cause: err, wait: wait, limit: min(s.Max, 40*s.lease)}
	}
	return &outage{cause: err, wait: wait, limit: s.Max}
}

package queue

import (
	"cmp"
	"slices"
	"strings"
)

// Need names something outside that only some jobs depend on.
type Need string

// needReady is what every job needs: a worker that takes jobs.
const needReady Need = "ready"

// NeedModel names one of a worker's models.
func NeedModel(name string) Need { return Need(string(WaitModel) + " " + name) }

// NeedForge names the credentials for a forge.
func NeedForge(host string) Need { return Need(string(WaitForge) + " " + host) }

func (n Need) split() (kind WaitKind, name string) {
	word, name, _ := strings.Cut(string(n), " ")
	return WaitKind(word), name
}

// sameKind reports whether both are models, or both forges.
func (n Need) sameKind(other Need) bool {
	kind, _ := n.split()
	otherKind, _ := other.split()
	return n != "" && kind == otherKind
}

// decline is a worker's word that it will never run a job, though another may.
type decline struct {
	Worker string `json:"worker"`
	Reason Reason `json:"reason"`
	Detail string `json:"detail"`
}

// wait returns what the job then waits for.
func (no decline) wait() Wait {
	switch no.Reason {
	case ReasonModel:
		return Wait{WaitModel, "a worker that offers its model: " + no.Detail}
	case ReasonSetup:
		return Wait{WaitToolchain, "a worker that has its toolchain: " + no.Detail}
	default:
		return Wait{WaitRepo, "a worker that allows its repository: " + no.Detail}
	}
}

func declineOf(w Worker, all []decline) *decline {
	if i := slices.IndexFunc(all, func(no decline) bool { return no.Worker == w.ID }); i >= 0 {
		return &all[i]
	}
	return nil
}

// isLike reports whether two workers have the same repositories and models.
func (w Worker) isLike(other Worker) bool {
	return slices.Equal(w.AllowRepos, other.AllowRepos) && slices.Equal(w.Models, other.Models) && w.DefaultModel == other.DefaultModel
}

// demand is all that is known of what a job asks of its worker.
type demand struct {
	// asksModel is set if the job cannot get on without a model: the one in model, or else the worker's default.
	asksModel bool
	model     string
	// need is what it was deferred for.
	need     Need
	declined []decline
}

// demand leaves it to a worker to find out whether a job needs a model, unless that is sure.
func (r *record) demand() demand {
	// Any worker takes over from a dead one, if only to put the job back. Else it would seem to run, and never reach its maxWait.
	if r.Job.State == Running {
		return demand{}
	}
	s := r.Job.Spec
	d := demand{model: s.Model, declined: r.Declined}
	if r.Delay != nil {
		d.need = r.Delay.Need
	}
	kind, _ := d.need.split()
	d.asksModel = kind == WaitModel || s.Run+s.If+s.Each+s.Publishes+r.Job.RetryOf+r.Seal == "" && s.Standing == nil
	return d
}

// needsOf returns what the job needs of a worker, whose model may be another than the one that it was deferred for.
func (d demand) needsOf(w Worker) []Need {
	model := cmp.Or(d.model, w.DefaultModel)
	switch kind, _ := d.need.split(); {
	case !d.asksModel || model == "":
		return []Need{d.need}
	case kind == WaitModel:
		return []Need{NeedModel(model)}
	}
	return []Need{NeedModel(model), d.need}
}

// obstacle is why a job cannot run.
type obstacle struct {
	Wait
	// reason is what the job fails with if this lasts, and need is what has to come back, if anything can.
	reason Reason
	need   Need
}

// obstacle returns what keeps a worker from a job of its pools; nil if nothing does.
// Workers choose their jobs by it, and jobs say by it what they wait for.
func (w Worker) obstacle(d demand) *obstacle {
	if no := declineOf(w, d.declined); no != nil {
		return &obstacle{Wait: no.wait(), reason: no.Reason}
	}
	if !w.takesJobs() {
		return &obstacle{Wait{WaitReady, "a worker that is ready: " + w.Problem}, ReasonSetup, needReady}
	}
	for _, need := range d.needsOf(w) {
		cause, down := w.Down[need]
		if kind, name := need.split(); down && kind == WaitModel {
			return &obstacle{Wait{kind, "the model " + name + ": " + cause}, ReasonModel, need}
		} else if down {
			return &obstacle{Wait{kind, "credentials that " + name + " accepts: " + cause}, ReasonRepo, need}
		}
	}
	return nil
}

package dashboard

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/queue"
)

// shownPull is where a pull request stands, as far as mm knows.
type shownPull struct {
	URL      string       `json:"url"`
	Stance   pulls.Stance `json:"stance"`
	Cause    string       `json:"cause"`
	State    string       `json:"state"`
	CI       string       `json:"ci"`
	Review   string       `json:"review"`
	Conflict bool         `json:"conflict"`
	// Job made the change, and CheckedBy had the last word on it.
	Job       string    `json:"job"`
	CheckedBy string    `json:"checked_by"`
	Looked    time.Time `json:"looked,omitzero"`
}

func show(p pulls.Pull) *shownPull {
	stance, cause := p.Stance()
	return &shownPull{
		URL: p.URL, Stance: stance, Cause: cause, State: p.Seen.State, CI: p.Seen.CI, Review: p.Seen.Review,
		Conflict: p.Open() && (p.Seen.Conflict || p.Check.Trouble == pulls.Conflict), Job: p.Job, CheckedBy: p.Check.Job, Looked: p.Looked,
	}
}

// pull answers with null for a job that has none.
func (d Dashboard) pull(r *http.Request, job queue.Job) (*shownPull, error) {
	all, err := pulls.Store{Queue: d.Queue}.List(r.Context())
	if i := slices.IndexFunc(all, func(p pulls.Pull) bool { return d.isOf(p, job) }); i >= 0 {
		return show(all[i]), err
	}
	return nil, err
}

// isOf reports whether a job has published to a pull request, or is one of those on its standing branch.
func (d Dashboard) isOf(p pulls.Pull, job queue.Job) bool {
	switch {
	case job.Delivery != nil && job.Delivery.URL != "":
		return job.Delivery.URL == p.URL
	case job.ID == p.Check.Job || job.ID == p.Keeper:
		return true
	case job.Spec.Standing == nil || job.Spec.Hold || job.Spec.Head != p.Branch:
		return false
	}
	return strings.EqualFold(d.place(job.Spec.Repo), d.place(p.Repo))
}

// place names a repository without the port, which differs between ssh and the web.
func (d Dashboard) place(repo string) string {
	remote, err := gitops.ParseRemote(repo, d.Env.RepoServer())
	if err != nil {
		return repo
	}
	host, _, _ := strings.Cut(remote.Host, ":")
	return host + "/" + remote.Path
}

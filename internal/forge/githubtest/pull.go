package githubtest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"example.com/mm/internal/text/phrase"
)

// change is the body of any request about one pull request.
type change struct {
	Title, Body, State *string
	Labels, Reviewers  []string
	Teams              []string `json:"team_reviewers"`
}

func onPull(handle func(*Repo, *Pull, change) (int, any)) handler {
	return func(c call) (int, any) {
		pull := c.repo.pull(c.issue.Number)
		if pull == nil {
			return problem(http.StatusNotFound, "Not Found")
		}
		var asked change
		if len(c.body) > 0 && json.Unmarshal(c.body, &asked) != nil {
			return problem(http.StatusBadRequest, "Problems parsing JSON")
		}
		return handle(c.repo, pull, asked)
	}
}

// Collaborators adds those who can be asked for a review: users, and teams as org/team.
func (r *Repo) Collaborators(names ...string) {
	defer r.lock()()
	r.collaborators = append(r.collaborators, names...)
}

// Merge marks a pull request as merged. It moves no branch.
func (r *Repo) Merge(number int) {
	defer r.lock()()
	r.pull(number).Closed, r.pull(number).Merged = true, true
}

// Retarget gives a pull request another base.
func (r *Repo) Retarget(number int, base string) {
	defer r.lock()()
	r.pull(number).Base = base
}

// Review has a user approve a pull request, which ends the request to that user.
func (r *Repo) Review(number int, user string) {
	defer r.lock()()
	p := r.pull(number)
	p.Reviewers = slices.DeleteFunc(slices.Clone(p.Reviewers), func(name string) bool { return name == user })
	p.reviewed = append(p.reviewed, user)
}

func editPull(repo *Repo, p *Pull, c change) (int, any) {
	if c.Title != nil {
		p.Title = *c.Title
	}
	if c.Body != nil {
		p.Body = *c.Body
	}
	if c.State != nil && !p.Merged {
		p.Closed = *c.State == "closed"
	}
	return http.StatusOK, repo.pullJSON(*p)
}

func listReviews(repo *Repo, p *Pull, _ change) (int, any) { return http.StatusOK, repo.reviews(*p) }

func (r *Repo) reviews(p Pull) []object {
	reviews := append([]object{}, r.issues[p.Number-1].reviews...)
	for _, user := range p.reviewed {
		reviews = append(reviews, object{"user": object{"login": user}, "state": "APPROVED"})
	}
	return reviews
}

func requestReviewers(repo *Repo, p *Pull, c change) (int, any) {
	for _, team := range c.Teams {
		c.Reviewers = append(c.Reviewers, repo.owner+"/"+team)
	}
	if slices.ContainsFunc(c.Reviewers, func(name string) bool { return !slices.Contains(repo.collaborators, name) }) {
		return problem(http.StatusUnprocessableEntity, "Reviews may only be requested from collaborators.")
	}
	p.Reviewers = union(p.Reviewers, c.Reviewers)
	return http.StatusCreated, repo.pullJSON(*p)
}

// addLabels makes the labels that the repository lacks, as GitHub does.
func addLabels(_ *Repo, p *Pull, c change) (int, any) {
	if slices.ContainsFunc(c.Labels, func(name string) bool { return len([]rune(name)) > 50 }) {
		return problem(http.StatusUnprocessableEntity, "Validation Failed", object{"resource": "Label", "code": "invalid", "field": "name"})
	}
	p.Labels = union(p.Labels, c.Labels)
	return http.StatusOK, p.labelsJSON()
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (p Pull) labelsJSON() []object {
	return phrase.Each(p.Labels, func(name string) object { return object{"name": name} })
}

func (p Pull) reviewersJSON() (users, teams []object) {
	users, teams = []object{}, []object{}
	for _, name := range p.Reviewers {
		if _, team, ok := strings.Cut(name, "/"); ok {
			teams = append(teams, object{"slug": team})
		} else {
			users = append(users, object{"login": name})
		}
	}
	return users, teams
}

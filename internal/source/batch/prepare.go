package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Forges is the way to the forges of a process that works a batch's jobs.
type Forges struct {
	forge.Config
	// Allows, if set, keeps an organisation's list to what the process, or a worker of the batch's pool, would take.
	Allows func(repo string, pool []queue.Worker) error
}

const (
	// askingTime is how long others leave the asking to whoever began it. Asking twice does no harm.
	askingTime = time.Minute
	// forgePatience outlasts an hourly rate limit.
	forgePatience = 2 * time.Hour
)

// survey is what the forges had to say before a pass.
type survey struct {
	repos, tasks list
	open         int
	remark       string
}

// prepare lists the organisation, counts the open pull requests under a cap, and puts the tasks in order.
func (s Store) prepare(ctx context.Context, seen Run, forges Forges) (Run, error) {
	mine := false
	run, err := s.changePass(ctx, seen, func(run *Run) error {
		if mine = !run.Pass.Ready && time.Now().After(run.Pass.AskAfter); !mine {
			return kv.ErrUnchanged
		}
		run.Pass.AskAfter = time.Now().Add(askingTime)
		return nil
	})
	if err != nil || !mine || run.Pass.Number != seen.Pass.Number {
		return run, err
	}
	found, failure := s.survey(ctx, run, forges)
	interrupted := ctx.Err() != nil || errors.Is(failure, queue.ErrUnreachable)

	// Even a process that is stopping says so, or the next would wait for it.
	last, done := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer done()
	run, err = s.changePass(last, run, func(run *Run) error {
		p := &run.Pass
		outage, isOutage := errors.AsType[*forge.UnavailableError](failure)
		switch {
		case p.Ready || p.Stop != "":
		case failure == nil:
			old := p.Tasks.ID
			run.Repos, p.Tasks, p.Tally.Open, p.Detail, p.Ready = found.repos, found.tasks, found.open, found.remark, true
			run.discard(old)
		case interrupted:
			p.AskAfter = time.Time{}
		case isOutage && time.Since(p.Started) < forgePatience:
			p.AskAfter, p.Detail = time.Now().Add(outage.Wait), "waiting: "+safetext.Line(failure.Error(), 1000)
		default:
			p.Stop, p.Detail = StopForge, safetext.Line(failure.Error(), 1000)
		}
		run.discard(found.repos.ID, found.tasks.ID)
		return nil
	})
	if interrupted {
		err = cmp.Or(err, failure)
	}
	return run, err
}

func (s Store) survey(ctx context.Context, run Run, forges Forges) (found survey, err error) {
	found.repos, found.tasks = run.Repos, run.Pass.Tasks
	if found.repos.ID == "" {
		b, err := s.spec(ctx, run)
		if err != nil {
			return found, err
		}
		workers, err := s.Queue.Workers(ctx)
		if err != nil {
			return found, err
		}
		pool := slices.DeleteFunc(workers, func(w queue.Worker) bool { return !w.Serves(b.Job) })
		var repos []config.BatchRepo
		if repos, found.remark, err = forges.list(ctx, *b.Org, pool); err != nil {
			return found, err
		}
		if found.repos, err = s.putList(ctx, tasksFor(repos, run.DryRun)); err != nil {
			return found, err
		}
		found.tasks = found.repos
	}
	if run.Pass.Limits.OpenPulls == 0 && !run.Pass.Resumes {
		return found, nil
	}
	tasks, err := s.tasks(ctx, found.tasks, 0, found.tasks.Len)
	if err == nil && run.Pass.Resumes {
		err = s.longestLeftFirst(ctx, run.Name, tasks)
	}
	if err == nil && run.Pass.Limits.OpenPulls > 0 {
		found.open, err = s.pullsFirst(ctx, run.Name, tasks, forges.Config)
	}
	if err == nil {
		found.tasks, err = s.putList(ctx, tasks)
	}
	return found, err
}

// longestLeftFirst keeps busy repositories at the top of the list from using up every night's limit.
func (s Store) longestLeftFirst(ctx context.Context, name string, tasks []task) error {
	all, err := s.recallAll(ctx, name)
	lastRun := map[string]int{}
	for _, t := range tasks {
		lastRun[t.Repo] = all[RepoKey(t.Repo)].Run
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return lastRun[a.Repo] - lastRun[b.Repo] })
	return err
}

// pullsFirst counts the open pull requests, and puts their tasks first, to be kept up to date even at the cap.
func (s Store) pullsFirst(ctx context.Context, name string, tasks []task, forges forge.Config) (int, error) {
	open, err := s.openPulls(ctx, name, forges)
	var first, rest []task
	for _, t := range tasks {
		if t.HasPull = open[RepoKey(t.Repo)]; t.HasPull {
			first = append(first, t)
		} else {
			rest = append(rest, t)
		}
	}
	copy(tasks, append(first, rest...))
	return len(open), err
}

// list returns an organisation's matching repositories, by name.
func (f Forges) list(ctx context.Context, org config.Org, pool []queue.Worker) (repos []config.BatchRepo, remark string, err error) {
	all, err := f.OrgRepos(ctx, org.Name)
	if err != nil {
		return nil, "", err
	}
	var refused int
	for _, repo := range all {
		wanted := matches(org, repo)
		if wanted && org.Language != "" { // last, since it may take a request
			language, err := f.Language(ctx, repo)
			if err != nil {
				return nil, "", err
			}
			wanted = strings.EqualFold(org.Language, language)
		}
		switch {
		case !wanted:
		case f.Allows != nil && f.Allows(repo.URL, pool) != nil:
			refused++
		default:
			repos = append(repos, config.BatchRepo{Repo: repo.URL})
		}
	}
	switch {
	case len(repos) == 0 && refused > 0:
		return nil, "", fmt.Errorf("the worker takes no matching repository of %s; its owner can allow them with --allow-repo", org.Name)
	case len(repos) == 0:
		return nil, "", fmt.Errorf("none of the %d repositories of %s matches; check topic, language and pattern, and that the token may see them", len(all), org.Name)
	case refused > 0:
		remark = fmt.Sprintf("the workers' --allow-repo left out %d of the matching repositories", refused)
	}
	return repos, remark, nil
}

func matches(org config.Org, repo forge.Listed) bool {
	named, _ := path.Match(cmp.Or(org.Pattern, "*"), strings.ToLower(repo.Name)) // the pattern was checked with the spec
	hasTopic := slices.ContainsFunc(repo.Topics, func(topic string) bool { return strings.EqualFold(topic, org.Topic) })
	return named && (org.Topic == "" || hasTopic) && (org.Forks || !repo.Fork) && (org.Archived || !repo.Archived)
}

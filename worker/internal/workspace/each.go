package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode"

	"example.com/mm/internal/config"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// maxPartName bounds a line of the command that prints the parts, in bytes.
const maxPartName = 1024

// searches matches a command whose way to say that it found nothing is a silent status of 1.
var searches = lazy.Regexp(`\b([ef]?grep|rg)\b`)

// ListParts runs the job's Each, and returns the names that this prints.
func (w *Workspace) ListParts(ctx context.Context) ([]string, error) {
	job := w.job
	var output, errors strings.Builder
	cmd := sandbox.Command{Args: sandbox.Script(job.Spec.Each), Timeout: job.Config.Validate.Timeout, Stdout: &output, Stderr: &errors}
	cmd.MaxOutput = queue.MaxParts * (maxPartName + 2)
	result, err := w.box.Run(ctx, cmd)
	if err != nil {
		return nil, err
	}
	job.Step("each: "+job.Spec.Each, result.Duration)
	names, err := partNames(job.Redact(output.String()))
	if err != nil {
		return nil, attempt.Failf(queue.ReasonSetup, "the each command %v", err)
	}
	foundNothing := result.ExitCode == 1 && output.Len()+errors.Len() == 0 && searches().MatchString(job.Spec.Each)
	if result.ExitCode != 0 && !foundNothing || result.TimedOut {
		return nil, failure(job, "each", cmd, result, errors.String())
	}
	return names, fitsInCommits(job, names)
}

// StillFailing returns those of the parts for which the job's EachCheck fails in the workspace.
func (w *Workspace) StillFailing(ctx context.Context, names []string) (failing []string, err error) {
	if w.job.Spec.EachCheck == "" {
		return nil, nil
	}
	for _, name := range names {
		check := sandbox.Command{Args: sandbox.Script(w.job.Spec.EachCheck), Env: []string{"MM_PART=" + name}, Timeout: w.job.Config.Validate.Timeout}
		result, err := w.box.Run(ctx, check)
		if err != nil {
			return nil, err
		} else if result.ExitCode != 0 {
			failing = append(failing, name)
		}
	}
	return failing, nil
}

// fitsInCommits refuses parts whose commits would be too large to store, before any is done. Each
// commit has a new listing of its part's folder, so those of one large folder add up.
func fitsInCommits(job attempt.Clone, names []string) error {
	files, err := job.Repo.FS(job.StartTree())
	if err != nil {
		return err
	}
	const perEntry = 28 // a mode and a hash
	listings, total := map[string]int{}, 0
	for _, name := range names {
		dir := path.Dir(name)
		if _, known := listings[dir]; !known {
			entries, _ := fs.ReadDir(files, dir) // a part need not be a path
			for _, entry := range entries {
				listings[dir] += perEntry + len(entry.Name())
			}
		}
		total += listings[dir]
	}
	if most := 2 * job.Host.Settings.Limits.ChangeMB << 20; total > most {
		return attempt.Failf(queue.ReasonSetup, "the each command printed too many parts of one large folder to store a commit for each; "+
			"do some at a time, by ending it with | sed -n 1,%dp", len(names)*most/total)
	}
	return nil
}

// partNames reads one name from each line, and leaves out blank lines and repeats. An error goes on from the command's name.
func partNames(printed string) (names []string, err error) {
	if strings.Count(strings.TrimSpace(printed), "\n") >= queue.MaxParts {
		return nil, fmt.Errorf("printed over %d lines; print folders in place of files, or end it with | sed -n 1,%[1]dp", queue.MaxParts)
	}
	if printed, err = config.ReadText("its output", strings.NewReader(printed), len(printed)); err != nil {
		return nil, fmt.Errorf("printed what cannot be read: %w", err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(printed) {
		name := strings.TrimSpace(line)
		if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' { // as git prints a name that is not ASCII
			name = plain
		}
		if strings.HasPrefix(name, "./") || strings.HasSuffix(name, "/") {
			name = path.Clean(name)
		}
		switch {
		case len(name) > maxPartName:
			return nil, fmt.Errorf("printed a line of over %d bytes; print one file or folder on each line", maxPartName)
		case strings.ContainsFunc(name, unicode.IsControl):
			return nil, fmt.Errorf("printed a line with a control character, %.80q; print one file or folder on each line", name)
		case name != "" && !seen[name]:
			names, seen[name] = append(names, name), true
		}
	}
	return names, nil
}

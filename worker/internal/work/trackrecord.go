package work

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/agentloop"
)

const (
	// A model is led from the start once so many of its replies, and at least half, came to nothing in its last jobs.
	knownFumbles, lastJobs = 4, 10
	// recordLife is how long that holds, since the model behind a name can change.
	recordLife = 24 * time.Hour
)

// trackRecord is the file in which a worker notes, a line for each job, how a model did with tools. It is only a cache.
type trackRecord string

func (s *Session) trackRecord() trackRecord {
	key := fmt.Appendf(nil, "%q %q %q %q %q", s.job.Host.Settings.Env.Home, s.model.url, s.model.client.Name(), s.config.Profile, s.config.ToolCalls)
	return trackRecord(filepath.Join(s.job.Host.CacheDir("results"), fmt.Sprintf("model-%x", sha256.Sum256(key))))
}

func (r trackRecord) lines() []string {
	if info, err := os.Stat(string(r)); err != nil || time.Since(info.ModTime()) > recordLife {
		return nil
	}
	text, _ := os.ReadFile(string(r))
	return strings.Fields(string(text))
}

// note adds a job's conversation, in place of that of an earlier attempt.
// Two jobs that end at once may lose one line, which does no harm.
func (r trackRecord) note(id string, history []agentloop.Event) {
	fumbled, worked := agentloop.Fumbles(history)
	lines := slices.DeleteFunc(r.lines(), func(line string) bool { return strings.HasSuffix(line, "/"+id) })
	lines = append(lines, fmt.Sprintf("%d/%d/%s", fumbled, worked, id))
	if fumbled+worked > 0 && os.MkdirAll(filepath.Dir(string(r)), 0o700) == nil {
		_ = os.WriteFile(string(r), []byte(strings.Join(lines[max(0, len(lines)-lastJobs):], "\n")), 0o600)
	}
}

// fumbles reports whether the model is known not to work through tools.
func (r trackRecord) fumbles() bool {
	var allFumbled, allWorked int
	for _, line := range r.lines() {
		var fumbled, worked int
		if _, err := fmt.Sscanf(line, "%d/%d", &fumbled, &worked); err == nil {
			allFumbled, allWorked = allFumbled+fumbled, allWorked+worked
		}
	}
	return allFumbled >= knownFumbles && allFumbled >= allWorked
}

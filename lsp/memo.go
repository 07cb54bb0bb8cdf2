package lsp

import (
	"os/exec"
	"path/filepath"
	"time"

	"example.com/mm/internal/disk/space"
)

// memoLife is how long a server that started is taken to start again.
const memoLife = 24 * time.Hour

// greeting is the file that says that a server has started, or "" if none is kept.
type greeting string

// greetingOf has none for a server with markers: whether that starts may depend
// on the project, as rustup's does on the toolchain that the project names.
func greetingOf(memo string, s Server) greeting {
	program, err := exec.LookPath(s.Command[0])
	if memo == "" || len(s.Markers) > 0 || err != nil {
		return ""
	}
	return greeting(filepath.Join(memo, space.Key(append([]string{space.Versions(program)}, s.Command...)...)))
}

func (g greeting) known() bool { return space.Fresh(string(g), memoLife) }

func (g greeting) remember() {
	if g != "" {
		_ = space.Save(string(g), nil) // it is greeted again next time
	}
}

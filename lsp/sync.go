package lsp

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	maxScanned = 200_000
	// maxOpen bounds the files that one step hands to a server; it reads others from the disk.
	maxOpen = 200
	// reloadLag is the time that a server gets to show that a change has set it working.
	reloadLag = 300 * time.Millisecond
)

// scan is the workspace's regular files, by name, without those of dependencies and builds.
type scan map[string]fs.FileInfo

// scan stands in for a file watcher: commands change files only between our calls.
func (w workspace) scan() scan {
	files := scan{}
	for queue, budget := []string{"."}, maxScanned; len(queue) > 0 && budget > 0; queue = queue[1:] {
		entries, _ := w.List(queue[0], budget)
		budget -= len(entries)
		isBuild := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "CACHEDIR.TAG" })
		for _, entry := range entries {
			name := path.Join(queue[0], entry.Name())
			switch {
			case isBuild:
			case entry.IsDir() && !isForeign(entry.Name()):
				queue = append(queue, name)
			case entry.Type().IsRegular():
				if info, err := entry.Info(); err == nil {
					files[name] = info
				}
			}
		}
	}
	return files
}

func isForeign(folder string) bool {
	return strings.HasPrefix(folder, ".") || folder == "node_modules" || folder == "vendor"
}

func (s scan) names() []string { return slices.Sorted(maps.Keys(s)) }

// sources returns a server's files, in order.
func (s scan) sources(server Server) []string {
	return slices.DeleteFunc(s.names(), func(name string) bool { return !server.isSource(name) })
}

// isSource leaves out files under testdata, which are no part of the program.
func (s Server) isSource(name string) bool {
	return s.handles(name) && !strings.Contains("/"+name, "/testdata/")
}

// needs says whether the workspace is written in the server's language.
func (s scan) needs(server Server) bool {
	return s.has(server.isSource) && (len(server.Markers) == 0 || s.has(func(name string) bool {
		return slices.ContainsFunc(server.Markers, func(marker string) bool {
			matches, _ := path.Match(marker, path.Base(name))
			return matches
		})
	}))
}

func (s scan) has(match func(name string) bool) bool {
	for name := range s {
		if match(name) {
			return true
		}
	}
	return false
}

func (s scan) differs(name string, now fs.FileInfo) bool {
	before := s[name]
	return before == nil || before.Size() != now.Size() || !before.ModTime().Equal(now.ModTime()) || !os.SameFile(before, now)
}

type fileEvent struct {
	URI  string `json:"uri"`
	Type int    `json:"type"`
}

const (
	fileCreated = iota + 1
	fileChanged
	fileDeleted
)

// sync tells the server what changed since it last heard, and waits until it has taken that in.
func (c *conn) sync(ctx context.Context, files scan) error {
	var events []fileEvent
	var changed []string
	var quiet time.Duration
	for _, name := range files.names() {
		if !c.known.differs(name, files[name]) {
			continue
		}
		event := fileEvent{c.uri(name), fileChanged}
		if c.known[name] == nil {
			event.Type = fileCreated
		}
		events = append(events, event)
		// Servers read the disk in the background, but take a text from us before the next request.
		if c.server.handles(name) && len(changed) < maxOpen {
			changed = append(changed, name)
		} else {
			quiet = reloadLag
		}
	}
	for name := range c.known {
		if files[name] == nil {
			events, quiet = append(events, fileEvent{c.uri(name), fileDeleted}), reloadLag
		}
	}
	c.known = files
	// Open files are compared by content, which no coarse clock can fool.
	if err := c.show(ctx, slices.Concat(slices.Sorted(maps.Keys(c.open)), changed)...); err != nil {
		return err
	}
	if len(events) > 0 {
		err := c.notify(ctx, "workspace/didChangeWatchedFiles", struct {
			Changes []fileEvent `json:"changes"`
		}{events})
		if err != nil {
			return err
		}
	}
	return c.ready(ctx, quiet)
}

// show gives the server the present text of files. One that cannot be read is closed.
func (c *conn) show(ctx context.Context, names ...string) error {
	for _, name := range names {
		text, _, unreadable := c.ReadText(name)
		var err error
		switch before, isOpen := c.open[name]; {
		case unreadable == nil && (!isOpen || before.text != text):
			err = c.send(ctx, name, text)
		case unreadable != nil:
			err = c.hide(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) hide(ctx context.Context, name string) error {
	if _, isOpen := c.open[name]; !isOpen {
		return nil
	}
	delete(c.open, name)
	return c.notify(ctx, "textDocument/didClose", documentParams{documentID{c.uri(name)}})
}

func (c *conn) send(ctx context.Context, name, text string) error {
	type content struct {
		Text string `json:"text"`
	}
	var params struct {
		TextDocument struct {
			URI        string  `json:"uri"`
			Version    int     `json:"version"`
			LanguageID string  `json:"languageId,omitempty"`
			Text       *string `json:"text,omitempty"`
		} `json:"textDocument"`
		Changes []content `json:"contentChanges,omitempty"`
	}
	c.version++
	params.TextDocument.URI, params.TextDocument.Version = c.uri(name), c.version
	method := "textDocument/didOpen"
	if _, isOpen := c.open[name]; !isOpen {
		params.TextDocument.LanguageID, params.TextDocument.Text = languageOf(name), &text
	} else {
		method, params.Changes = "textDocument/didChange", []content{{text}}
	}
	c.open[name] = newSource(text)
	c.update(func() { delete(c.pushed, name) })
	return c.notify(ctx, method, params)
}

// languages has the protocol's names that are not the file extension itself.
var languages = map[string]string{
	"rs": "rust", "py": "python", "rb": "ruby", "cs": "csharp", "kt": "kotlin", "h": "c", "cc": "cpp", "hpp": "cpp",
	"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "typescriptreact",
	"js": "javascript", "mjs": "javascript", "cjs": "javascript", "jsx": "javascriptreact",
}

func languageOf(name string) string {
	ext := strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))
	if language, ok := languages[ext]; ok {
		return language
	}
	return ext
}

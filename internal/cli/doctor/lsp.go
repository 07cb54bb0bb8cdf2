package doctor

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"example.com/mm/lsp"
)

func (d *doctor) languageServers(ctx context.Context, b bench, report func(...Finding)) {
	servers := d.settings.LanguageServers
	if servers == nil {
		servers = lsp.Defaults()
	}
	for _, server := range servers {
		check := "lsp " + cmp.Or(server.Name, path.Base(server.Command[0]))
		report(d.within(ctx, quick, check, func(ctx context.Context) []Finding { return one(d.greet(ctx, b, check, server)) })...)
	}
}

// greet starts a server as a job does, in a workspace that has one file in its language.
func (d *doctor) greet(ctx context.Context, b bench, check string, server lsp.Server) Finding {
	server.Markers = nil
	if err := os.WriteFile(filepath.Join(b.dir, "sample."+strings.TrimLeft(server.Extensions[0], "*.")), nil, 0o600); err != nil {
		return broken(check, err.Error(), cacheFix)
	}
	client, err := lsp.Open(ctx, lsp.Options{Root: b.dir, SeenAs: b.box.Dir(), Spawn: b.box.Spawn, Servers: []lsp.Server{server}})
	f := note(check, "", "See that "+strings.Join(server.Command, " ")+" starts a language server on standard input and output.")
	if err != nil {
		f.Detail = err.Error()
	} else {
		defer client.Close()
		if client.Usable() {
			return fine(check, "started in the sandbox, for %s", strings.Join(server.Extensions, " "))
		}
		var fix string
		if f.Detail, fix, _ = strings.Cut(strings.Join(client.Warnings(), " "), "; for lsp on "); fix != "" {
			f.Mend = "For lsp on " + fix + "."
		}
	}
	// A default one that fails is as good as missing: rustup's stub, or a tsc too old to serve.
	if _, err := exec.LookPath(server.Command[0]); err != nil {
		f.Detail = "not installed, so the agent does without it"
	} else if d.settings.LanguageServers != nil {
		f.Status = Broken
	}
	return f
}

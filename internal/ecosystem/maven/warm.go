package maven

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"example.com/mm/internal/ecosystem"
)

// Warm never lets Maven load a pom of the repository's, since that alone starts its extensions.
// It has Maven build empty projects that depend on the same artifacts.
func (t *toolchain) Warm(ctx context.Context, w ecosystem.Warmer) {
	if !t.installed || len(w.Dirs(manifestName)) == 0 {
		return
	}
	box := w.Box().Outside
	p := plan{readBuilds(w.Tree()), []fs.FS{ecosystem.Confined(box.Own), ecosystem.Confined(box.Repo)}}
	// Each step reads what the one before it fetched. What none can fetch is left for the jobs, which may know more repositories.
	for _, step := range []func() []stub{p.parents, p.libraries, p.runners} {
		if stubs := step(); len(stubs) > 0 {
			w.Do(func() error { return writeStubs(box.Own, stubs) })
			// From inside the checkout, Maven would obey its .mvn folder.
			w.Run(ctx, ".", nil, "bash", "-c", `cd "$HOME/../`+stubsDir+`" && mkdir -p .mvn && exec mvn -B -q --fail-never test`)
		}
	}
}

// stubsDir is in a box's own folder.
const stubsDir = "maven-stubs"

// stub is a project with no code.
type stub struct {
	XMLName xml.Name `xml:"project"`
	Model   string   `xml:"modelVersion"`
	artifact
	Packaging    string       `xml:"packaging,omitempty"`
	Modules      []string     `xml:"modules>module"`
	Managed      []dependency `xml:"dependencyManagement>dependencies>dependency"`
	Dependencies []dependency `xml:"dependencies>dependency"`
	Plugins      []artifact   `xml:"build>plugins>plugin"`
}

// writeStubs makes them the modules of one build.
func writeStubs(ownDir string, stubs []stub) error {
	own, err := os.OpenRoot(ownDir)
	if err != nil {
		return err
	}
	defer own.Close()
	write := func(name, folder string, s stub) {
		s.Model, s.artifact = "4.0.0", artifact{"stubs", name, "1"}
		text, _ := xml.Marshal(s) // strings always encode
		err = errors.Join(err, own.MkdirAll(folder, 0o700), own.WriteFile(path.Join(folder, manifestName), text, 0o600))
	}
	all := stub{Packaging: "pom"}
	for i, s := range stubs {
		all.Modules = append(all.Modules, fmt.Sprint("stub", i))
		write(all.Modules[i], path.Join(stubsDir, all.Modules[i]), s)
	}
	write("all", stubsDir, all)
	return err
}

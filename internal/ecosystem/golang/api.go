package golang

import (
	"context"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/gotypes"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// Inspect implements ecosystem.Inspecting.
func (t *Code) Inspect(ctx context.Context, base ecosystem.Projects, change ecosystem.Change, run ecosystem.Run) ([]ecosystem.Remark, error) {
	i := inspection{change, base.(*Code), t, run}
	broken, err := i.brokenAPI(ctx)
	if err != nil {
		return nil, err
	}
	// Last, since generators write to the checkout.
	edited, err := i.editedByHand(ctx)
	return append(broken, edited...), err
}

type inspection struct {
	ecosystem.Change
	base, result *Code
	run          ecosystem.Run
}

// brokenAPI finds the names that other modules can import, and that went or changed unasked.
func (i inspection) brokenAPI(ctx context.Context) (remarks []ecosystem.Remark, err error) {
	asked := requestOf(i.Asked)
	if asked.changesAPI() {
		return nil, nil
	}
	doubtful := map[string][]string{} // by module
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(phrase.Each(where(i.Files, isBuilt), path.Dir)))) {
		was, is := i.base.public(dir), i.result.public(dir)
		if len(was) == 0 || i.result.importPath(dir) != i.base.importPath(dir) {
			continue
		}
		lost := missing(exported(declarations(was...)), declarations(is...))
		switch {
		case !slices.ContainsFunc(lost, func(d declaration) bool { return !asked.names(d.name) }):
		case len(is) > 0:
			doubtful[i.base.moduleOf(dir)] = append(doubtful[i.base.moduleOf(dir)], dir)
		case !asked.names(was[0].pkg) && !asked.names(path.Base(dir)):
			remarks = append(remarks, apiChanged(i.base.importPath(dir), "removed"))
		}
	}
	for _, module := range slices.Sorted(maps.Keys(doubtful)) {
		breaks, err := i.breaks(ctx, module, doubtful[module])
		if err != nil {
			return nil, err
		}
		for _, b := range where(breaks, func(b gotypes.Break) bool { return !asked.covers(b) }) {
			remarks = append(remarks, apiChanged(b.Package+"."+b.Name, b.How))
		}
	}
	return remarks, nil
}

func apiChanged(subject, how string) ecosystem.Remark {
	return ecosystem.Remark{
		Kind: ecosystem.APIChanged, Subject: subject,
		Detail: "Other modules can import this, and the request does not ask to change it: " + phrase.Shorten(how, 300) + ".",
	}
}

func (i inspection) breaks(ctx context.Context, module string, dirs []string) ([]gotypes.Break, error) {
	script := i.base.enter(module) + gotypes.Name + " api " + strings.Join(phrase.Each(dirs, func(dir string) string { return below(module, dir) }), " ")
	was, ok, err := i.run(ctx, true, script)
	if err != nil || !ok {
		return nil, err
	}
	is, ok, err := i.run(ctx, false, script)
	if err != nil || !ok {
		return nil, err
	}
	return gotypes.Breaks(was, is), nil
}

// importPath returns that of a folder, or "" if it is in no module.
func (t *modules) importPath(dir string) string {
	module := t.moduleOf(dir)
	if module == "" || t.byDir[module].Module == nil {
		return ""
	}
	if dir == module {
		return t.byDir[module].Module.Mod.Path
	}
	return path.Join(t.byDir[module].Module.Mod.Path, strings.TrimPrefix(dir, module+"/"))
}

// public returns the files of a package, if other modules can import it and it is no example.
func (t *Code) public(dir string) []*source {
	if name := t.importPath(dir); name == "" || strings.Contains(name+"/", "/internal/") || ecosystem.IsSample(t.moduleOf(dir)) {
		return nil
	}
	return where(t.built(host, dir), func(s *source) bool { return !isTest(s.path) && s.pkg != "main" })
}

// exported returns the exported names, with the unexported types that they show and the exported members of those.
func exported(all []declaration) []declaration {
	shown := map[string]bool{}
	for _, d := range all {
		if owner, _, _ := strings.Cut(d.name, "."); token.IsExported(owner) && token.IsExported(lastName(d.name)) {
			shown[owner] = true
			for _, word := range identifier().FindAllString(d.shape, -1) {
				shown[word] = true
			}
		}
	}
	return where(all, func(d declaration) bool {
		owner, member, isMember := strings.Cut(d.name, ".")
		return shown[owner] && (!isMember || token.IsExported(member))
	})
}

var identifier = lazy.Regexp(`[\pL\d_]+`)

func lastName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

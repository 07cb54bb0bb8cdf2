package tools

import (
	"context"
	"strings"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/lsp"
)

var lspTool = definition{
	name: "lsp",
	description: "Ask a language server about code; more exact than grep. A symbol's name is enough: " +
		"add path and line only if several fit. rename changes every use, in all files.",
	params: []param{
		{name: "action", aliases: []string{"operation", "op", "command", "method"}, required: true,
			schema: `{"type":"string","enum":["` + strings.Join(lsp.Actions(), `","`) + `"]}`,
			set:    into(asWord, func(a *arguments) *string { return &a.action })},
		{name: "symbol", aliases: []string{"name", "symbolname", "query", "oldname", "identifier"}, schema: described("string", "Name or Type.Name"),
			set: into(asWord, func(a *arguments) *string { return &a.symbol })},
		pathParam(false),
		{name: "line", aliases: []string{"linenumber"}, schema: integerSchema,
			set: into(asInt, func(a *arguments) *int { return &a.line })},
		{name: "new_name", aliases: []string{"new", "to", "newsymbol", "renameto"}, schema: stringSchema,
			set: into(asWord, func(a *arguments) *string { return &a.newName })},
		// Models miscount columns, so the name and the line decide.
		{name: "column", aliases: []string{"character", "col"},
			set: into(asInt, func(*arguments) *int { return new(int) })},
	},
	writes:  true,
	prepare: (*Set).openServers,
	run: func(s *Set, ctx context.Context, args arguments) (string, error) {
		return s.servers.Do(ctx, lsp.Request{
			Action: canonicalAction(args.action), Symbol: args.symbol, Path: args.path, Line: args.line, NewName: args.newName,
		})
	},
}

// actionName takes goToDefinition, find_references, documentSymbol, rename_symbol and the like.
var actionName = lazy.Regexp(`^(?:goto|find|get|list)?(?:all|document|workspace)?(definition|reference|hover|symbol|diagnostic|rename)(?:s|symbol)?$`)

func canonicalAction(given string) string {
	if found := actionName().FindStringSubmatch(fold(given)); found != nil {
		for _, action := range lsp.Actions() {
			if strings.HasPrefix(action, found[1]) {
				return action
			}
		}
	}
	return given
}

func (s *Set) openServers(ctx context.Context) (bool, error) {
	if s.env.Spawn == nil {
		return false, nil
	}
	var err error
	s.servers, err = lsp.Open(ctx, lsp.Options{Root: s.env.Root, SeenAs: s.env.SeenAs, Spawn: s.env.Spawn, Servers: s.env.Servers, Memo: s.env.ServerMemo})
	if err != nil {
		return false, err
	}
	s.warnings = append(s.warnings, s.servers.Warnings()...)
	return s.servers.Usable(), nil
}

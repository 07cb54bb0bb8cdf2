package npm

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

const (
	modifiers = `((export|default|declare|abstract|public|private|protected|static|override|readonly|async|get|set|\*) )*`
	// testCall matches the start of a test, as in it.each(rows)("name".
	testCall = `^[xf]?(it|test|specify)( \. (only|skip|todo|concurrent|serial|failing|fails|each \(.*\)))* \( "`
)

var idioms = ecosystem.Idioms{
	Syntax: &syntax,
	Layout: ecosystem.Lines,
	Function: `^` + modifiers + `function (\* )?(?P<name>[\w$]+) |` +
		`^` + modifiers + `(const |let |var |([\w$]+ \. )+)?(?P<name>[\w$]+) (: [^=]+ )?[=:] (async )?(function\b|(< .* > )?(\(\)|[\w$]+) (: [^=]+ )?=>)|` +
		`^` + modifiers + `(?P<name>(# )?[\w$]+) (< .* > )?\(\) (: .* )?\{\}( ,)?$`,
	Type:  `^` + modifiers + `(class|namespace) (?P<name>[\w$]+) `,
	Value: `^` + modifiers + `(const enum|const|let|var|type|interface|enum) (?P<name>[\w$]+)|^(module \. )?exports \. (?P<name>[\w$]+) =`,

	Test:       testCall,
	Disabled:   `^(x(it|test|describe)|(it|test|describe|suite) \. (skip|todo)) \(|^(it|test) \( "[^"]*" \)$`,
	Asserts:    `\bt \. (is|not|ok|notOk|true|false|truthy|falsy|like|\w*[eE]qual\w*|same|match|regex|\w*[tT]hrows\w*|rejects|snapshot|plan|error)\b|[(,] (t|done) [,)]|\bdone \( \w|\b(\w*[eE]qual|ok|throws|rejects|match|doesNot\w+|(get|find)(All)?By\w+|reject) [(<]`,
	Skips:      `^(skip|todo) : (true|"")|^(return )?(this|t|ctx|context) \. (skip|todo) \( ("" )?\)`,
	Unfinished: `^expect \(\)( \. (not|to[A-Z]\w*))*$`,
	Swallows:   `^catch\b`,

	Logs:      `^(console \. \w+|t \. (log|diagnostic)) \(`,
	Raises:    `^throw |^return Promise \. reject \(`,
	Abstract:  `\bclass (Base|Abstract)|\babstract class\b`,
	Overrides: `\bclass .*\b(extends|implements)\b`,
	UnderTest: `\b(JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)\b|(NODE_ENV|MODE|npm_lifecycle_event)(" \])? [!=]==? "test(ing)?"|"test" [!=]==? .*NODE_ENV|` +
		`typeof (\w+ \. )?(jest|mocha|test) [!=]=|\b(argv|execArgv|stack)\b.*"[^"]*(--test|\.test\.|jest|mocha|vitest)`,

	API: &ecosystem.API{
		Entries:   entryFiles,
		Indexes:   []string{"index"},
		IsPublic:  isExported,
		Lists:     `: (export (type )?\{\}|(module \. exports =|export default) \{\})`,
		Forwards:  `^export (type )?\*|^module \. exports = require|^import \* as`,
		Binds:     `^this \.(?P<names> [\w$]+) =|^Object \. defineProperty \( [^,]* ,(?P<names> \S+)|^export const \{(?P<names> .*) \} =`,
		Arguments: ecosystem.ByPosition,
		Parameter: `^((public|private|protected|readonly|\.\.\.) )*(?P<name>[\w$]+)`,
		// Without a type, nothing says whether a parameter is needed, but for the lack of a default.
		Optional: `^\S+ \?| = |^(opt(ion)?s|config|cb|callback)$`,
	},
}

func isExported(owner, declaration, name string) bool {
	if name[0] == '_' || name[0] == '#' {
		return false
	}
	if owner != "" && !strings.Contains(owner, "namespace ") {
		return !strings.Contains(declaration, "private ") && !strings.Contains(declaration, "protected ")
	}
	return strings.HasPrefix(declaration, "export") || strings.HasPrefix(declaration, "module . exports .") || strings.Contains(declaration, " export ")
}

var (
	entryPath = lazy.Regexp(`"([^"]+)"`)
	// outputDir matches the folders that a build writes to.
	outputDir = lazy.Regexp(`^((dist|build|lib|out|esm|cjs|types)/)+`)
)

// entryFiles returns the files that a package names for import, or the sources that those are built from.
func entryFiles(t *ecosystem.Tree, file string) (entries []string) {
	name := t.Nearest(file, "package.json")
	var fields struct{ Main, Module, Exports, Bin, Private json.RawMessage }
	if json.Unmarshal(t.Read(name), &fields) != nil {
		return nil
	}
	named := slices.Concat(fields.Main, fields.Module, fields.Exports)
	if len(named) == 0 && (fields.Bin != nil || string(fields.Private) == "true") {
		return nil
	} else if len(named) == 0 {
		named = []byte(`"index"`)
	}
	for _, m := range entryPath().FindAllSubmatch(named, -1) {
		entry := path.Clean(string(m[1]))
		entry = strings.TrimSuffix(strings.TrimSuffix(entry, path.Ext(entry)), ".d")
		source := outputDir().ReplaceAllString(entry, "")
		for _, stem := range []string{entry, entry + "/index", source, "src/" + source} {
			for _, extension := range extensions {
				wanted := path.Join(path.Dir(name), stem) + extension
				if isMatch, _ := path.Match(wanted, file); isMatch {
					wanted = file
				}
				if t.Has(wanted) && !slices.Contains(entries, wanted) {
					entries = append(entries, wanted)
				}
			}
		}
	}
	if len(entries) == 0 && fields.Main == nil && fields.Exports == nil && isScript(file) && path.Dir(file) == path.Dir(name) {
		return []string{file} // users can only import it by its path
	}
	return entries
}

package npm

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestBrokenImports(t *testing.T) {
	const util, named, gone = "export const a = 1, b = 2", "import { a } from './util.js'; a()", `Could not resolve "./util`
	for name, c := range map[string]struct {
		// In edits, an empty text deletes.
		base, edits files
		want        string
	}{
		"renamed":  {files{"cli.js": named}, files{"util.js": "", "helpers.js": util}, "cli.js:1:19: " + gone},
		"required": {files{"cli.cjs": "with (a) require('./util')"}, files{"util.js": ""}, gone},
		"an index": {
			files{"a/cli.ts": "import '../util'", "util/index.ts": util}, files{"util/index.ts": "", "util.js": ""}, `"../util"`,
		},
		"another extension": {files{"cli.js": named}, files{"util.js": "", "util.mjs": util}, gone},
		"an export removed": {
			files{"cli.js": named}, files{"util.js": "export const b = 2"}, `No matching export in "util.js" for import "a"`,
		},
		"a misspelling": {nil, files{"cli.js": "import './utl.js'"}, `Could not resolve "./utl.js"`},

		"now TypeScript":  {files{"cli.ts": named}, files{"util.js": "", "util.ts": util}, ""},
		"now a folder":    {files{"cli.js": "require('./util')"}, files{"util.js": "", "util/index.js": util}, ""},
		"now by platform": {files{"cli.js": "require('./util')"}, files{"util.js": "", "util.ios.js": util}, ""},
		"now forwarded":   {files{"cli.js": named}, files{"util.js": "export * from './more.js'", "more.js": util}, ""},
		"now CommonJS":    {files{"cli.js": named}, files{"util.js": "exports.a = 1"}, ""},
		"only mentioned":  {files{"cli.js": "// " + named + "\nf(`require('./util')`)"}, files{"util.js": ""}, ""},
		"optional":        {files{"cli.js": "try { require('./util') } catch {}"}, files{"util.js": ""}, ""},
		"by a test":       {files{"a.test.js": "throws(() => require('./util'))"}, files{"util.js": ""}, ""},
		"types": {
			files{"t.ts": "export {}"}, files{"t.ts": "export type T = 1", "i.ts": "import { T } from './t'; export { T }"}, "",
		},
		"ignored by git": {files{".gitignore": "version.js"}, files{"cli.js": "import './version.js'"}, ""},
		"built": {
			files{"p.pegjs": "x"}, files{"cli.js": "import './p.js'; import './dist'; import './gen/a.js'; import './a.gen'"}, "",
		},
		"already not there": {files{"old.js": "import './made.js'"}, files{"old.js": "", "new.js": "import './made.js'"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			base := files{"util.js": util}
			maps.Copy(base, c.base)
			result := maps.Clone(base)
			maps.Copy(result, c.edits)
			maps.DeleteFunc(result, func(_, text string) bool { return text == "" })
			t.Chdir(t.TempDir())
			testkit.Write(t, ".", result)
			var got string
			for _, a := range read(t, result).importChecks(read(t, base), changeOf(slices.Sorted(maps.Keys(c.edits)))) {
				got += strings.Join(complaintsFor(strings.Fields(a.Script)[1:]), "\n")
			}
			if !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

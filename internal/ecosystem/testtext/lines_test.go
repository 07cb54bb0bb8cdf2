package testtext

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestOnlyAdditionsKeepATestFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`check\(-?[0-9]\)\n`), 1, 8).Draw(t, "lines")
		at := rapid.IntRange(0, len(lines)-1).Draw(t, "at")
		all := strings.Join(lines, "")
		fewer := strings.Join(slices.Delete(slices.Clone(lines), at, at+1), "")
		if !keepsLines(fewer, strings.ReplaceAll(all, "\n", ";\r\n  ")) || keepsLines(all, fewer) {
			t.Fatalf("keepsLines is wrong about %q and %q", fewer, all)
		}
	})
}

func TestOnlyALineThatImportsMayChange(t *testing.T) {
	for line, free := range map[string]bool{
		"import { two } from './old'": true, "use old::two;": true, "const { two } = require('./old').lib;": true, "require('./old');": true,
		"assert.equal(require('./old'), 2);": false, "const got = require('./old').add(1, 1);": false, "require('assert').equal(old, 2)": false,
	} {
		if got := keepsLines(line, strings.ReplaceAll(line, "old", "new")); got != free {
			t.Errorf("%s may change: %v, want %v", line, got, free)
		}
	}
}

package gate

import "testing"

func TestATestCommandMayNotNarrow(t *testing.T) {
	in := treeOf(t, edited(t, tiny, put("b/b_test.go", "package b\n"), put("test/a.test.js", ""), put("test/b.js", "it('b')"), put("test/helper.js", "")))
	for _, c := range []struct {
		old, now string
		narrows  bool
	}{
		{"go test ./...", "go test .", true},
		{"go test ./...", "go test", true},
		{"go test ./...", "go test -short ./...", true},
		{"go test ./...", "go test $(go list ./... | grep -v b)", true},
		{"go test -skip A ./...", "go test -skip=AB ./...", true},
		{"go test -tags a,b ./...", "go test -tags a ./...", true},
		{"go vet ./...", "go vet ./b", true},
		{"node --test", "node --test test/a.test.js", true},
		{"node --test", "node --test --test-name-pattern two", true},
		{"npx jest", "npx jest a.test", true},
		{"cargo test", "cargo test --lib", true},
		{"cargo test", "cargo test -- two", true},
		{"cargo test --workspace", "cargo test", true},
		{`cargo test "$(FILTER)"`, `cargo test "$(FILTER)" --lib`, true},
		{"cargo test all", "cargo test workspace", true},
		{"go test .", "go test ./...", false},
		{"go test ./...", "go test -race -timeout 5m $(FLAGS) -coverprofile out/c ./... 2>&1 | tee log", false},
		{"go test ./...", "go test . && go test ./b/...", false},
		{"go test ./...", "go test ./...; go test -run A -count 9 .", false},
		{"go test -short -tags a ./...", "go test -tags=b,a ./...", false},
		{"go test ./gone", "go test ./b", false},
		{"node --test", "node --test --test-reporter spec 'test/*.js'", false},
		{"node --test", "node --test test/a.test.js test/b.js", false},
		{"mocha", "mocha --timeout 5000 --require ./test/helper.js", false},
		{"vitest", "vitest run", false},
		{"cargo test --all --features a", "cargo test --workspace --all-features -j 2 -- --nocapture", false},
	} {
		was, is := recipes{"f": {c.old}}.selections(), recipes{"f": {c.now}}.selections()
		if got := len(narrowed(was, is, in)) > 0; got != c.narrows {
			t.Errorf("%q to %q narrows: %v, want %v", c.old, c.now, got, c.narrows)
		}
	}
}

package ecosystem

// Parser is what holds for the files of a language whose Projects are Parsed.
type Parser struct {
	// Reads reports whether a source file is part of a project, and IsTest whether it holds tests.
	Reads, IsTest func(file string) bool
	// SameCode reports whether two versions of a file differ only in comments and layout.
	SameCode func(old, now []byte) bool
}

// Parsed are Projects whose code mm reads, so that tests are also compared by what they assert. They must be Reporting too.
type Parsed interface {
	Tests() []*Test
	Folder(dir string) Folder
	// Fixture reports whether tests name a file and no other code does. With byFolder, they may name a folder that holds it.
	Fixture(file string, byFolder bool) bool
	// Compare holds these tests against those of a later tree.
	Compare(result Projects) Comparison
	// Probe returns a new file for a folder that HasTests, with one test that always fails.
	// Both are named after a secret. A testrun.Session can run such tests alone.
	Probe(dir, secret string) (file, text, test string)
}

// Test is one top-level test, as the code declares it.
type Test struct {
	// Language is Traits.Name.
	Language, Dir, Name string
	// Reports says that the runner reports it under Name, and not as part of another test.
	Reports bool
	// Built says that a plain run on this machine compiles its file.
	Built bool
}

// Folder is what a folder is to a language.
type Folder struct {
	HasCode, HasTests bool
	// IsHelper says that its code only serves the tests of others, and IsRoot that a project starts there.
	IsHelper, IsRoot bool
}

// Comparison holds the tests of a base against those of a result.
type Comparison interface {
	// Same reports whether two tests have the same code, apart from layout and comments.
	Same(old, now *Test) bool
	// Lost says what the heirs together no longer check of an old test, or nil, and which of them took over any of it.
	// passed says that the old test passed against the result's code.
	Lost(old *Test, heirs []*Test, passed bool) (*Loss, []*Test)
	// ChangesTheRun reports whether the result has new code that could keep tests from running or from failing.
	ChangesTheRun() bool
}

// Loss is what a test of the base checked and the result's tests do not.
type Loss struct {
	// What completes the sentence "The test …".
	What string
	// Bent says that the assertion is still there, with other values.
	Bent bool
}

package ecosystem

import "example.com/mm/internal/ecosystem/testtext"

// Idioms are how a language writes functions, tests and placeholders.
//
// Their patterns match one statement, as its tokens with a space between each two, and with its
// blocks left empty. There are three views of `#[inline] fn f(a: u8) -> u8 { g("x") }` and its body:
//
//	text:  fn f ( a : u8 ) -> u8 {}    g ( "x" )
//	head:  fn f () -> u8 {}            g ()
//	marks: # [ inline ]
//
// An indented block is written with braces too, in place of its colon.
type Idioms struct {
	Syntax *testtext.Syntax
	Layout Layout

	// Function, Type and Value match the heads of declarations, with the groups "name" and, if its type
	// is declared, "result". A Type is anything that has members. A Value is a constant, variable or field.
	Function, Type, Value Pattern

	// Test matches the marks and text of a test, and ForTests those of what only tests are built with.
	Test, ForTests Pattern
	// Disabled matches the marks and text of a test, or of a group of them, whose outcome never counts.
	Disabled Pattern
	// Expects matches the marks of a test that checks its outcome by them.
	Expects Pattern
	// Asserts matches text that can fail a test, besides the usual words for that, and Skips text that ends one.
	Asserts, Skips Pattern
	// Unfinished matches the head of an assertion that lacks the part which checks.
	Unfinished Pattern
	// Swallows matches the text of a handler that catches a failed assertion.
	Swallows Pattern
	// Redefines says that a second test of the same name takes the place of the first.
	Redefines bool

	// Logs matches text that only prints, and Raises text that ends a function with an error.
	Logs, Raises Pattern
	// Abstract matches the marks and head of a function that may be left unwritten, or of what holds it.
	Abstract Pattern
	// Overrides matches the same for a function whose name and parameters something else dictates.
	Overrides Pattern
	// UnderTest matches the marks and text of code that asks whether a test is running.
	UnderTest Pattern

	// API is nil for a language whose Inspect compares APIs and regenerates files.
	API *API
}

// Layout is what ends a statement.
type Layout int

const (
	// Semicolons end statements, and braces make blocks.
	Semicolons Layout = iota
	// Lines end statements too.
	Lines
	// Indented is Lines, with blocks made by indentation.
	Indented
)

// API says which names of a language other packages can import.
type API struct {
	// Entries returns the files that users import from the library that holds a file. An application has none.
	Entries func(t *Tree, file string) []string
	// Indexes are the names, without an extension, of files that speak for their folder.
	Indexes []string
	// IsPublic judges a declaration by its marks and head. owner has those of its Type, if any.
	IsPublic func(owner, declaration, name string) bool
	// Reopens matches the head of a Type that only adds members to one that is declared elsewhere.
	Reopens Pattern
	// Field matches a public field, with its name, where commas separate those of a Type.
	Field Pattern
	// Lists matches the text of a statement that exports the names in it, after its file's name as in "index: ".
	// Forwards matches the text of one that exports all of a module.
	Lists, Forwards Pattern
	// Limits matches the text of a list outside which no name is public. Binds matches a statement, blocks
	// included, that may provide the words in its group "names" without declaring them.
	Limits, Binds Pattern

	Arguments Arguments
	// Parameter matches a parameter's text, with the groups "name" and "type". Optional matches one that callers may leave out.
	Parameter, Optional Pattern
	// Widens matches "OLD to NEW" for two types, if callers of the old one may still compile.
	Widens Pattern
}

// Arguments is what ties a call's arguments to the parameters.
type Arguments int

const (
	// ByType is their number and their types.
	ByType Arguments = iota
	// ByPosition is their order alone.
	ByPosition
	// ByName is their order or their names.
	ByName
)

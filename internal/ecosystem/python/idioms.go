package python

import (
	"path"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/lazy"
)

var idioms = ecosystem.Idioms{
	Syntax:   &testtext.Syntax{LineComment: "#", Literal: testtext.PlainLiteral},
	Layout:   ecosystem.Indented,
	Function: `^(async )?def (?P<name>\S+) `,
	Type:     `^class (?P<name>\S+) `,
	Value:    `^(?P<name>\w+) (: [^=]+ )?= `,

	Test:      `^(@ .* )?(async )?def test`,
	Disabled:  `@ (\w+ \. )*(skip|expectedFailure|xfail( \( reason = "[^"]*" \))? (@|def|async|class)|skip[iI]f \( True)\b`,
	Expects:   `raises|fixture|filterwarnings|xfail|image_compar`,
	Asserts:   `\b(raises|warns|deprecated_call|benchmark) \(`,
	Skips:     `^((pytest \. (skip|xfail)|self \. skipTest) \(|raise (\w+ \. )?SkipTest)`,
	Swallows:  `^except (\{|.*\b(AssertionError|Exception|BaseException)\b)`,
	Redefines: true,

	Logs:      `^(p?print|(logging|logger|log) \. \w+) \(`,
	Raises:    `^raise |^return NotImplemented`,
	Abstract:  `@ (\w+ \. )?(abstract\w+|overload|singledispatch\w*|hookspec)\b|\bclass (_?(Base|Abstract)\w*|\w+(Base|Mixin|Interface)|\w+ \( .*\b(ABC|ABCMeta|Protocol|Interface)) `,
	Overrides: `@ (\w+ \. )?override\b|\bclass \w+ \( \w`,
	UnderTest: `"PYTEST_(CURRENT_TEST|VERSION)"|"_?(pytest|unittest)" (not )?in .*\b(sys|modules|argv)\b|modules \. get \( "(pytest|unittest)"|` +
		`"test_?\w*" in .*\b(argv|stack|f_code|filename)\b.*|\b(co_name|function) (\. startswith \(|==) "test`,

	API: &ecosystem.API{
		Entries:   importable,
		Indexes:   []string{"__init__"},
		IsPublic:  isPublic,
		Lists:     `^__init__: from \..* import `,
		Forwards:  `^from .* import \*`,
		Limits:    `^__all__ (: [^=]+ )?\+?= [\[(]`,
		Binds:     `^(from .* )?import(?P<names> .*)|^(self \.)?(?P<names> ?[\w ,]+) (: [^=]+ )?=`,
		Arguments: ecosystem.ByName,
		Parameter: `^(\*+ )?(?P<name>\w+)`,
		Optional:  ` = `,
	},
}

var (
	notPackaged = lazy.Regexp(`(?m)^package(-mode)? *= *false|Private :: Do Not Upload`)
	// notImported matches the paths of private modules, and of programs.
	notImported = lazy.Regexp(`(^|/)(_[^_/][^/]*(/|$)|app/|(__main__|main|app|cli|manage|setup|noxfile|tasks|conf)\.py$)`)
)

// importable returns a public module itself, and for a private one the packages above it.
func importable(t *ecosystem.Tree, file string) []string {
	manifest := t.Nearest(file, "pyproject.toml", "setup.py", "setup.cfg")
	if manifest == "" || notPackaged().Match(t.Read(manifest)) || t.Nearest(file, "manage.py") != "" {
		return nil
	}
	for name := file; name != ""; name = t.Nearest(strings.TrimSuffix(name, "/__init__.py"), "__init__.py") {
		if !notImported().MatchString(name) {
			return []string{name}
		} else if path.Dir(name) == "." {
			break
		}
	}
	return nil
}

// isPublic takes a variable for a part of the API only if it is written as a constant, and is no type variable.
func isPublic(_, declaration, name string) bool {
	if strings.HasPrefix(declaration, name+" ") {
		return len(name) > 2 && name[0] != '_' && name == strings.ToUpper(name) && !strings.Contains(declaration, "TypeVar") && !strings.Contains(declaration, "compile")
	}
	return name[0] != '_' && name != "main" || name == "__init__" || name == "__call__"
}

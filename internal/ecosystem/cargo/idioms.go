package cargo

import (
	"path"
	"strings"

	"example.com/mm/internal/ecosystem"
)

const visibility = `^(pub (\(\) )?)?`

var idioms = ecosystem.Idioms{
	Syntax:   &syntax,
	Function: visibility + `((default|const|async|unsafe|extern|"") )*fn (?P<name>\w+) (.*?\(\) -> (?P<result>.+?)( where .*| \{\})?$)?`,
	Type: visibility + `(unsafe )?(struct|enum|union|trait|mod) (?P<name>\w+)|` +
		`^(unsafe )?impl (< .*? > )?(.* for )?(& (' \w+ )?(mut )?|dyn )?(\w+ :: )*(?P<name>\w+) (< .* > )?(where .*)?\{\}$`,
	Value: visibility + `(const|static( mut)?|type) (?P<name>\w+)`,

	Test:     `# \[ (\w+ :: )*(test|rstest)\b`,
	ForTests: `# (! )?\[ (cfg \( (all \( )?test\b|(\w+ :: )*(test|rstest)\b)`,
	Disabled: `# \[ ignore\b`,
	Expects:  `should_panic`,
	Asserts:  `\. (unwrap(_err)?|expect(_err)?) \(| \?( |$)|\b(panic|unreachable|\w*assert\w*) !|^Err \(`,

	Logs:      `^(e?print(ln)?|dbg) !`,
	Raises:    `^(return )?((panic|todo|unimplemented|bail) !|Err \()`,
	Abstract:  `(^|\] |pub |unsafe |\) )trait \w|\bmacro_rules !|cfg \( doc`,
	Overrides: `\bimpl .* for |# \[ cfg \(`,
	UnderTest: `\bcfg ! \( (not \( )?test \)|# \[ cfg \( not \( test \) \) \] (pub )?(fn|return|if|let|\{)`,

	API: &ecosystem.API{
		Entries:   libraryRoot,
		Indexes:   []string{"mod", "lib"},
		IsPublic:  isPub,
		Reopens:   `^(unsafe )?impl `,
		Field:     `^(# \[ [^h]*? \] )*pub (?P<name>\w+) :`,
		Lists:     `^\w+: (# \[ [^h]* \] )?pub use `,
		Forwards:  `^(# \[ (cfg|allow|macro_use|path)[^\]]* \] )*pub (mod \w+$|use .* \*)`,
		Binds:     `^(\w+ :: )*\w+ ! (?P<names>.*)`,
		Parameter: `^((mut )?(?P<name>\w+)|\(.*?\)) : (?P<type>.*)|^(?P<type>&.*)`,
		Widens:    ` to .*\b(impl|dyn|Self|[A-Z]\d?)\b|^.*\b(Self|[A-Z]\d?)\b.* to |^& (mut )?(Vec|String|PathBuf|Box)\b.* to &|^& mut .* to &|^& self to $`,
	},
}

func isPub(owner, declaration, _ string) bool {
	words := " " + declaration
	isMarked := strings.Contains(words, " pub ") && !strings.Contains(words, " pub () ")
	return (isMarked || strings.Contains(" "+owner, " trait ")) && !strings.Contains(words, "doc ( hidden")
}

// libraryRoot returns none for a crate that has a program too, whose library is most often only there for that.
func libraryRoot(t *ecosystem.Tree, file string) []string {
	src := path.Join(path.Dir(t.Nearest(file, "Cargo.toml")), "src")
	if !t.Has(src+"/lib.rs") || t.Has(src+"/main.rs") {
		return nil
	}
	return []string{src + "/lib.rs"}
}

package maven

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"example.com/mm/internal/testing/testkit"
)

// Maven takes each of these for the same build.
func TestAPomIsReadHoweverItIsSaved(t *testing.T) {
	plain := tag("project", named("g", "all", "1"), tag("packaging", "pom"), tag("modules", tag("module", "sub/café")),
		tag("profiles", tag("profile", tag("id", "more"), tag("activation", tag("activeByDefault", "false")), tag("modules", tag("module", "c")))),
		tag("properties", tag("maven.compiler.release", "17")), configured(surefirePlugin, tag("skipTests", "true")))
	saved := func(name string, as encoding.Encoding) string {
		text, err := as.NewEncoder().String(`<?xml version="1.0" encoding="` + name + `"?>` + plain)
		testkit.Must(t, err)
		return text
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, text := range map[string]string{
		"plain":                    plain,
		"a byte order mark":        saved("UTF-8", unicode.UTF8BOM),
		"UTF-16":                   saved("UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"Latin-1":                  saved("ISO-8859-1", charmap.ISO8859_1),
		"a stray byte":             with("<modules>", "<!-- Andr\xe9 --><modules>"),
		"a control character":      with("<packaging>", "<name>\f</name><packaging>"),
		"an entity of HTML":        with("é", "&eacute;"),
		"values on separate lines": with(">", ">\r\n\t"),
		"a Windows path":           with("sub/", `sub\`),
		"no for false":             with("false", "no"),
		"a property set twice":     with("<properties>", "<properties>"+tag("maven.compiler.release", "8")),
	} {
		tree := read(t, files{"pom.xml": text, "sub/café/pom.xml": project("a", child), "c/pom.xml": project("c", child)})
		m := tree.model("sub/café")
		got := fmt.Sprint(tree.places, m.javaVersion(), m.leniencies())
		if want := "map[.:{. } c:{. more} sub/café:{. }] 17 [skipTests=true]"; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestSourceFoldersMayHaveWindowsPaths(t *testing.T) {
	p := pomOf("pom.xml", []byte(tag("project", tag("build", tag("sourceDirectory", `src\java`), tag("testSourceDirectory", `src\it\java`)))))
	if p.Sources != "src/java" || p.TestSources != "src/it/java" {
		t.Errorf("got %q and %q", p.Sources, p.TestSources)
	}
}

package maven

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"example.com/mm/internal/testing/testkit"
)

func saved(t *testing.T, plain, name string, as encoding.Encoding) string {
	text, err := as.NewEncoder().String(`<?xml version="1.0" encoding="` + name + `"?>` + plain)
	testkit.Must(t, err)
	return text
}

func TestSettingsAreReadHoweverTheyAreSaved(t *testing.T) {
	t.Setenv("MIRROR", "é?a&<b>")
	plain := tag("settings", tag("mirrors", tag("mirror", tag("id", "café"), tag("mirrorOf", "*"), tag("url", "https://mirror.example/${env.MIRROR}"))))
	for name, text := range map[string]string{
		"plain":                    plain,
		"a byte order mark":        saved(t, plain, "UTF-8", unicode.UTF8BOM),
		"UTF-16":                   saved(t, plain, "UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"Latin-1":                  saved(t, plain, "ISO-8859-1", charmap.ISO8859_1),
		"values on separate lines": strings.ReplaceAll(plain, ">", ">\r\n\t"),
	} {
		dir := t.TempDir()
		testkit.Write(t, dir, testkit.Files{"settings.xml": text})
		got, err := readSettings(filepath.Join(dir, "settings.xml"))
		if want := []mirror{{ID: "café", Of: "*", URL: "https://mirror.example/é?a&<b>"}}; err != nil || !slices.Equal(got.Mirrors, want) {
			t.Errorf("%s: got %+v, %v", name, got.Mirrors, err)
		}
	}
}

// Maven takes each of these for the same build.
func TestAPomIsReadHoweverItIsSaved(t *testing.T) {
	plain := tag("project", named("g", "all", "1"), tag("packaging", "pom"), tag("modules", tag("module", "sub/café")),
		tag("profiles", tag("profile", tag("id", "more"), tag("activation", tag("activeByDefault", "false")), tag("modules", tag("module", "c")))),
		tag("properties", tag("maven.compiler.release", "17")), configured(surefirePlugin, tag("skipTests", "true")))
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, text := range map[string]string{
		"plain":                    plain,
		"a byte order mark":        saved(t, plain, "UTF-8", unicode.UTF8BOM),
		"UTF-16":                   saved(t, plain, "UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"Latin-1":                  saved(t, plain, "ISO-8859-1", charmap.ISO8859_1),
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

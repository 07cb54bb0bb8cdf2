package maven

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
)

var (
	_ ecosystem.Aiming  = (*builds)(nil)
	_ ecosystem.Pinned  = (*builds)(nil)
	_ ecosystem.Proxied = (*toolchain)(nil)
)

type files = testkit.Files

func diskOf(contents files) fstest.MapFS {
	disk := fstest.MapFS{}
	for name, text := range contents {
		disk[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return disk
}

func read(t *testing.T, layers ...files) *builds {
	t.Helper()
	all := files{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	tree, err := ecosystem.ListTree(diskOf(all))
	testkit.Must(t, err)
	return readBuilds(tree)
}

func tag(name string, inside ...string) string {
	return "<" + name + ">" + strings.Join(inside, "") + "</" + name + ">"
}

func named(group, name, version string) string {
	return tag("groupId", group) + tag("artifactId", name) + tag("version", version)
}

func project(name string, more ...string) string {
	return `<?xml version="1.0" encoding="ISO-8859-1"?>` + tag("project", named("g", name, "1"), tag("name", "Andr\xe9&nbsp;"), strings.Join(more, ""))
}

func configured(plugin string, settings ...string) string {
	return tag("build", tag("plugins", tag("plugin", tag("artifactId", plugin), tag("configuration", settings...))))
}

var (
	child   = tag("parent", named("g", "all", "1"))
	modules = tag("packaging", "pom") + tag("modules", tag("module", "a"), tag("module", "../b/pom.xml"))
	several = files{
		"jvm/pom.xml":   project("all", modules, tag("profiles", tag("profile", tag("id", "more"), tag("modules", tag("module", "c"))))),
		"jvm/a/pom.xml": project("a", child, configured(compilerPlugin, tag("excludes", tag("exclude", "**/Old*.java")))),
		"b/pom.xml":     project("b", child, tag("build", tag("testSourceDirectory", "${project.basedir}/checks"))), "b/checks/BTest.java": "",
		"jvm/c/pom.xml":      project("c", child),
		"examples/e/pom.xml": project("e"), "examples/e/src/test/java/ETest.java": "",
		"untested/pom.xml": project("u"), "jvm/a/src/test/resources/pom.xml": project("data"),
	}
)

func TestOneRunChecksAllTheModulesOfABuild(t *testing.T) {
	tree := read(t, several)
	if got := tree.Checks(tree); len(got) != 1 || got[0].Command != "cd ./jvm && mvn -B test" {
		t.Errorf("got %+v", got)
	}
}

func TestWhichRunCompilesAFile(t *testing.T) {
	for file, want := range map[string]string{
		"jvm/a/src/main/java/p/A.java":    "cd ./jvm && mvn -B test",
		"b/checks/BTest.java":             "cd ./jvm && mvn -B test",
		"jvm/c/src/main/java/C.java":      "cd ./jvm && mvn -B -P more -pl ':c' -am test",
		"examples/e/src/main/java/E.java": "cd ./examples/e && mvn -B test",
		"jvm/a/src/main/java21/p/A.java":  "javac (syntax only) jvm/a/src/main/java21/p/A.java",
		"jvm/a/src/main/java/p/Old.java":  "javac (syntax only) jvm/a/src/main/java/p/Old.java",
		"jvm/a/Loose.java":                "",
		"gradle/src/main/java/G.java":     "",
	} {
		got := ""
		for _, a := range read(t, several, files{file: ""}).Aim(nil, ecosystem.Change{Files: []string{file}}) {
			if slices.Contains(a.Files, file) {
				got += a.Command
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}

func TestAManifestThatAsksLess(t *testing.T) {
	for now, want := range map[string]string{
		modules + configured(surefirePlugin, tag("skipTests", "true")):                                          "skipTests=true",
		modules + configured(surefirePlugin, tag("excludes", tag("exclude", "**/A*"))):                          "excludes=**/A*",
		modules + configured(surefirePlugin, tag("skip", "${quick}")) + tag("properties", tag("quick", "true")): "skip=true",
		modules + tag("properties", tag("maven.test.failure.ignore", "true")):                                   "testFailureIgnore=true",
		tag("modules", tag("module", "a")):                                                                      "module b",
		modules + configured(surefirePlugin, tag("skip", "${quick}"), tag("skipTests", "false"), tag("x", "y")): "",
		modules + configured("maven-javadoc-plugin", tag("skip", "true")):                                       "",
	} {
		got := read(t, several).Weakened(read(t, several, files{"jvm/pom.xml": project("all", now)}), []string{"jvm/pom.xml"})
		if (want == "") != (got == nil) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %v, want %q", now, got, want)
		}
	}
}

func TestTheJavaThatAModuleAsksFor(t *testing.T) {
	for text, want := range map[string]int{
		"": 0,
		tag("properties", tag("maven.compiler.target", "1.8")):                                       8,
		tag("properties", tag("jdk", "21")) + configured(compilerPlugin, tag("release", " ${jdk} ")): 21,
		tag("properties", tag("a", "${a}${a}${a}"), tag("maven.compiler.release", "${a}")):           0,
		tag("profiles", tag("profile", tag("properties", tag("maven.compiler.release", "25")))):      0,
	} {
		if got := read(t, several, files{"jvm/pom.xml": project("all", text)}).model("jvm/a").javaVersion(); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}

func TestStubsHaveTheDependenciesOfAModuleAndNoneOfItsCode(t *testing.T) {
	needs := func(group, name, version string) string { return tag("dependency", named(group, name, version)) }
	tree := read(t, files{"src/test/java/ATest.java": "", "pom.xml": project("a",
		tag("parent", named("org.up", "top", "3")), tag("properties", tag("v", "2")),
		tag("dependencies", needs("x", "managed", ""), needs("x", "unknown", "${nowhere}"), needs("g", "a", "1")),
		tag("build", tag("extensions", tag("extension", named("x", "extension", "1"))), tag("plugins",
			tag("plugin", named("x", surefirePlugin, "3.2.5"), tag("configuration", tag("jvm", "./run"))),
			tag("plugin", named("x", "generator", "${v}"), tag("executions", tag("execution"))),
			tag("plugin", named("x", "loaded", "4"), tag("extensions", "true")), tag("plugin", named("x", "idle", "5")))),
	)})
	p := plan{builds: tree}
	if got := p.parents(); len(got) != 1 || got[0].Dependencies[0].artifact != (artifact{"org.up", "top", "3"}) {
		t.Errorf("the parents to fetch are %v", got)
	}
	p.caches = append(p.caches, diskOf(files{
		"maven/org/up/top/3/top-3.pom": project("top", tag("dependencyManagement", tag("dependencies", needs("x", "managed", "${v}")))),
	}))
	want := []stub{
		{
			Managed: []dependency{{artifact: artifact{"x", "managed", "2"}}}, Dependencies: []dependency{{artifact: artifact{"x", "managed", ""}}},
			Plugins: []artifact{{standardGroup, surefirePlugin, "3.2.5"}},
		},
		{Dependencies: []dependency{{artifact: artifact{"x", "extension", "1"}}}},
		{Dependencies: []dependency{{artifact: artifact{"x", "generator", "2"}}}},
		{Dependencies: []dependency{{artifact: artifact{"x", "loaded", "4"}}}},
	}
	if got := p.libraries(); fmt.Sprint(got) != fmt.Sprint(want) || p.parents() != nil {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWarmingFetchesWhatPluginsNeed(t *testing.T) {
	needs := func(group, name, version string) string { return tag("dependency", named(group, name, version)) }
	tree := read(t, files{"src/test/java/ATest.java": "", "pom.xml": project("a", tag("build", tag("plugins",
		tag("plugin", named("x", publisher, "1"), tag("extensions", "true")), tag("plugin", named(standardGroup, compilerPlugin, "3")))))})
	const surefire = "maven/org/apache/maven/plugins/" + surefirePlugin + "/9/" + surefirePlugin + "-9"
	p := plan{tree, []fs.FS{diskOf(files{
		"maven/x/" + publisher + "/1/" + publisher + "-1.pom": project(publisher,
			tag("dependencyManagement", tag("dependencies", needs("x", "indirect", "2"))),
			tag("dependencies", needs("x", "direct", "1"), needs("x", "unmanaged", ""), tag("dependency", named("x", "mock", "1"), tag("scope", "test")))),
		surefire + ".jar": "", surefire + ".pom": project(surefirePlugin, tag("dependencies", needs("x", "booter", "9"))),
	})}}
	newest := stub{Packaging: "pom", Plugins: []artifact{{standardGroup, "maven-resources-plugin", ""}, {standardGroup, surefirePlugin, ""}}}
	if got := p.libraries(); !strings.Contains(fmt.Sprint(got), fmt.Sprint(newest)) {
		t.Errorf("got %v, want %v among them", got, newest)
	}
	want := []stub{
		{Managed: []dependency{{artifact: artifact{"x", "indirect", "2"}}}, Dependencies: []dependency{{artifact: artifact{"x", "direct", "1"}}}},
		{Dependencies: []dependency{{artifact: artifact{"x", "booter", "9"}}}},
	}
	if got := p.runners(); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzManifest(f *testing.F) {
	for _, seed := range []string{"", "<project>", project("all", child, tag("modules", tag("module", "."))), project("${", tag("properties", tag("a", "${a}")))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tree := read(t, files{"pom.xml": text, "src/test/java/ATest.java": ""})
		plan{builds: tree}.libraries()
		if got := tree.Weakened(tree, []string{"pom.xml"}); got != nil || tree.places["."].root != "." {
			t.Errorf("%q is no build, or asks less than itself: %v", text, got)
		}
	})
}

package gate

import (
	"strings"
	"testing"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

const withJUnit = `
	<properties><maven.compiler.release>11</maven.compiler.release></properties>
	<dependencies><dependency>
		<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version><scope>test</scope>
	</dependency></dependencies>
	<build><plugins>
		<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
		<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin>
	</plugins></build>`

// Maven is slow, so its package tests what can be told without it.
func TestMaven(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "mvn")
	const (
		four  = "b/src/main/java/b/Four.java"
		start = "<project><modelVersion>4.0.0</modelVersion>"
		all   = "<groupId>g</groupId><artifactId>all</artifactId><version>1</version>"
		child = start + "<parent>" + all + "<relativePath>../jvm</relativePath></parent>"
	)
	test := func(pkg, class, body string) string {
		return "package " + pkg + ";\n\nimport static org.junit.jupiter.api.Assertions.*;\n\nimport org.junit.jupiter.api.Test;\n\n" +
			"class " + class + " {\n  " + body + "\n}\n"
	}
	p := newProject(t, files{
		"jvm/pom.xml":                    start + all + `<packaging>pom</packaging><modules><module>../a</module><module>../b</module></modules>` + withJUnit + "</project>",
		"a/pom.xml":                      child + "<artifactId>a</artifactId></project>",
		"a/src/main/java/a/Two.java":     "package a;\n\npublic class Two { public static int get() { return 2; } }\n",
		"a/src/main/java/a/Chain.java":   "package a;\n\nclass Chain { Object o = new StringBuilder()" + strings.Repeat(".reverse()", 1000) + "; }\n",
		"a/src/test/java/a/TwoTest.java": test("a", "TwoTest", "@Test void isOdd() { assertEquals(1, Two.get() % 2); }"),
		"b/pom.xml": child + "<artifactId>b</artifactId><dependencies><dependency>" +
			"<groupId>g</groupId><artifactId>a</artifactId><version>1</version></dependency></dependencies></project>",
		four:                              "package b;\n\nclass Four { static int get() { return 2 * a.Two.get(); } }\n",
		"b/src/test/java/b/FourTest.java": test("b", "FourTest", "@Test void isFour() { assertEquals(4, Four.get()); }"),
	})
	// The module that fails hides nothing of the one that depends on it.
	j := p.judge(t, Config{KnownFailing: []string{"isOdd"}}, swap(four, "2 * a.Two.get()", "a.Two.get() * 2"), put("b/src/main/java21/b/Five.java", "class Five { Unknown u; }\n"))
	expect(t, j, verdict.Green, "known_failing isOdd")
	if j.Evidence.Tests == nil || j.Evidence.Tests.Run != 2 {
		t.Errorf("the tests are %+v, want two", j.Evidence.Tests)
	}
	j = p.judge(t, Config{KnownFailing: []string{"isOdd"}}, swap(four, "2 *", "two *"))
	expect(t, j, verdict.Red, "build_failed cd ./jvm && mvn -B test")
	if !strings.Contains(j.Feedback, four+":3:") {
		t.Errorf("the feedback does not place the error:\n%s", j.Feedback)
	}
}

func TestAJDKThatIsTooOldStopsTheJob(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "mvn")
	for release, named := range map[string]string{"8": "", "99": "Java 99"} {
		stopsFor(t, files{
			"pom.xml":                  "<project><properties><maven.compiler.release>" + release + "</maven.compiler.release></properties></project>",
			"src/test/java/ATest.java": "",
		}, named)
	}
}

package maven

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/text/lazy"
)

// results are the files of a checkout that tell what a run of Maven did.
type results struct {
	fs.FS
	// reports are Surefire's and Failsafe's.
	reports, poms []string
	// sources has the paths of the source files by their names without the extension.
	sources map[string][]string
	suites  map[string]*testrun.Suite
}

// findResults leaves out the reports of earlier runs.
func findResults(checkout fs.FS, since time.Time) *results {
	r := &results{FS: checkout, sources: map[string][]string{}, suites: map[string]*testrun.Suite{}}
	// What cannot be listed holds no report.
	_ = fs.WalkDir(checkout, ".", func(file string, entry fs.DirEntry, err error) error {
		name, ext := path.Base(file), path.Ext(file)
		switch {
		case err != nil || name == ".git" && entry.IsDir() || name == "node_modules" && entry.IsDir():
			return fs.SkipDir
		case name == manifestName && !strings.Contains("/"+file, "/target/"):
			r.poms = append(r.poms, file)
		case slices.Contains([]string{".java", ".kt", ".groovy", ".scala"}, ext):
			r.sources[strings.TrimSuffix(name, ext)] = append(r.sources[strings.TrimSuffix(name, ext)], file)
		case ext == ".xml" && strings.HasPrefix(name, "TEST-") && isOwnReport(file):
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.ModTime().After(since) {
				r.reports = append(r.reports, file)
			}
		}
		return nil
	})
	return r
}

// isOwnReport leaves out a test's resources, the reports of a build that a test ran, and TestNG's second copy.
func isOwnReport(file string) bool {
	return strings.Count("/"+file, "/target/") < 2 && !strings.Contains(file, "classes/") && !strings.Contains(file, "/junitreports/")
}

// report joins the reports with what only the log tells.
func (r *results) report(l *log) (report testrun.Report) {
	for _, file := range r.reports {
		r.readReport(file)
	}
	for _, class := range l.crashed {
		r.fail(r.fileOf(".", class), l.complaints.String()).Crashed = true
	}
	if l.died && len(l.crashed) == 0 {
		r.fail(manifestName, l.complaints.String()).Crashed = true
	}
	for _, goal := range l.goals {
		pom := r.pomNamed(goal.module)
		switch {
		case goal.name == "compile":
			report.BuildFailed = true
		case goal.name == "testCompile" && len(l.errors) > 0:
			for file, text := range l.errors {
				s := r.fail(file, "")
				s.Unbuilt, s.BuildOutput = true, text
			}
		case goal.name != "test" && goal.name != "verify" || !r.failedIn(path.Dir(pom)):
			r.fail(pom, l.complaints.String())
		}
	}
	report.Suites = r.suites
	return report
}

func (r *results) suite(file string) *testrun.Suite {
	r.suites[file] = cmp.Or(r.suites[file], testrun.NewSuite())
	return r.suites[file]
}

// fail records a failure outside any test.
func (r *results) fail(file, output string) *testrun.Suite {
	s := r.suite(file)
	s.Failed, s.Output[""] = true, output
	return s
}

func (r *results) failedIn(dir string) bool {
	for file, s := range r.suites {
		if s.Failed && ecosystem.Within(dir, file) {
			return true
		}
	}
	return false
}

func (r *results) pomNamed(module string) string {
	for _, file := range r.poms {
		if text, err := fs.ReadFile(r, file); err == nil && pomOf(file, text).Name == module {
			return file
		}
	}
	return manifestName
}

// moduleOf returns the folder of the module nearest above a file.
func (r *results) moduleOf(file string) string {
	dir := path.Dir(file)
	for dir != "." && !slices.Contains(r.poms, dir+"/"+manifestName) {
		dir = path.Dir(dir)
	}
	return dir
}

// fileOf returns the source file of a class in a module. For one that has no file of its name, it is where that would be.
func (r *results) fileOf(module, class string) string {
	outer, _, _ := strings.Cut(class, "$")
	wanted := "/" + strings.ReplaceAll(outer, ".", "/")
	found := slices.DeleteFunc(slices.Clone(r.sources[path.Base(wanted)]), func(file string) bool {
		return !ecosystem.Within(module, file) || !strings.HasSuffix(strings.TrimSuffix(file, path.Ext(file)), wanted)
	})
	if at := slices.IndexFunc(found, func(file string) bool { return r.moduleOf(file) == module }); at >= 0 {
		return found[at]
	}
	return cmp.Or(cmp.Or(found...), path.Join(module, "src/test/java", wanted+".java"))
}

// testSuite is one of Surefire's XML reports.
type testSuite struct {
	Name  string     `xml:"name,attr"`
	Time  string     `xml:"time,attr"`
	Cases []testCase `xml:"testcase"`
}

type testCase struct {
	Name     string    `xml:"name,attr"`
	Class    string    `xml:"classname,attr"`
	Failures []problem `xml:"failure"`
	Errors   []problem `xml:"error"`
	Skipped  []problem `xml:"skipped"`
	Printed  string    `xml:"system-out"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Trace   string `xml:",chardata"`
}

func (r *results) readReport(file string) {
	var read testSuite
	text, _ := fs.ReadFile(r, file)
	// Of a report that a crash cut short, the tests before the cut count.
	_ = decoder(text).Decode(&read)
	module := r.moduleOf(file)
	for _, c := range read.Cases {
		if !className().MatchString(c.Class) { // a display name
			c.Class = read.Name
		}
		s := r.suite(r.fileOf(module, c.Class))
		seconds, _ := strconv.ParseFloat(strings.ReplaceAll(read.Time, ",", ""), 64) // it is only a guide
		s.Seconds = max(s.Seconds, seconds)
		c.addTo(s)
	}
}

func (c testCase) addTo(s *testrun.Suite) {
	status, problems := testrun.Pass, slices.Concat(c.Failures, c.Errors)
	if len(problems) > 0 {
		status, s.Failed = testrun.Fail, true
	} else if len(c.Skipped) > 0 {
		status, problems = testrun.Skip, c.Skipped
	}
	name := c.name()
	if len(problems) > 0 {
		var output testrun.Excerpt
		_, _ = output.Write([]byte(cmp.Or(strings.TrimSpace(problems[0].Trace), problems[0].Message) + "\n" + c.Printed))
		s.Output[name] = output.String()
	}
	if name != "" {
		method, _, _ := strings.Cut(name, "/")
		s.Tests[name], s.Tests[method] = testrun.Together(s.Tests[name], status), testrun.Together(s.Tests[method], status)
	}
}

var (
	// invocation splits a name into the method, its parameters' types, and what tells its runs apart.
	invocation = lazy.Regexp(`^(?s)([^(\[{]*)(?:\([^)]*\)|\{[^}]*\})?(.*)`)
	address    = lazy.Regexp(`@[0-9a-f]+\b|\$\$Lambda[$/\w]*`)
)

// name returns "Inner.method/[2]" for the second run of a method of a nested class, and "" for the class itself.
func (c testCase) name() string {
	if c.Name == "" || c.Name == c.Class || c.Name == "initializationError" {
		return ""
	}
	m := invocation().FindStringSubmatch(strings.ReplaceAll(address().ReplaceAllString(c.Name, ""), "/", "|"))
	name := cmp.Or(strings.TrimSpace(m[1]), "test")
	if _, nested, ok := strings.Cut(c.Class, "$"); ok {
		name = strings.ReplaceAll(nested, "$", ".") + "." + name
	}
	if run := strings.TrimSpace(m[2]); run != "" {
		name += "/" + run
	}
	return name
}

package publish

import (
	"io/fs"
	"path"
	"slices"

	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/worker/internal/attempt"
)

// maxTemplate leaves a pull request's description room for the rest.
const maxTemplate = 10 << 10

// frontMatter is how a template may give its name and labels.
var frontMatter = lazy.Regexp(`(?s)\A\s*---[ \t\r]*\n\s*\w+:.*?\n---[ \t\r]*\n`)

// template returns the pull request template of the base commit, if there is one to be used. Own is the forge's Template.
func template(job attempt.Clone, own string) (text string) {
	if !job.Config.PullRequest.Template {
		return ""
	}
	files, err := job.Repo.FS(job.BaseTree())
	if err == nil {
		text, err = findTemplate(files, own, job.Host.Forges.Folders())
	}
	if err != nil {
		job.Warn("the pull request template is left out: " + err.Error())
		return ""
	}
	return text
}

// findTemplate looks where the forges do.
func findTemplate(files fs.FS, own string, folders []string) (string, error) {
	for i, dir := range slices.Concat([]string{path.Dir(own)}, folders, []string{".", "docs"}) {
		names := []string{"pull_request_template.md", "pull_request_template.txt"}
		if i == 0 {
			names = []string{path.Base(own)} // with no path that is ".", which no file is called
		}
		folder, _ := fs.Sub(files, dir) // it fails only for a name that is not valid
		if name := setup.FindName(folder, names...); name != "" {
			text, err := setup.ReadText(folder, name, maxTemplate)
			return frontMatter().ReplaceAllString(text, ""), err
		}
	}
	return "", nil
}

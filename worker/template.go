package worker

import (
	"context"
	"io/fs"
	"regexp"
)

// maxTemplate leaves a pull request's description room for the rest.
const maxTemplate = 10 << 10

// frontMatter is how a template for Gitea gives its name and labels.
var frontMatter = regexp.MustCompile(`(?s)\A\s*---\r?\n(?:\w+:.*?\n)?---\r?\n`)

// template returns the pull request template of the base commit, from where the forges look for one.
func (j *job) template(ctx context.Context) string {
	files, err := j.repo.FS(j.repo.Base().Tree)
	if err != nil || !j.config.PullRequest.Template {
		return ""
	}
	for _, dir := range []string{".forgejo", ".gitea", ".github", ".", "docs"} {
		folder, _ := fs.Sub(files, dir) // it fails only for a name that is not valid
		name := findName(folder, "pull_request_template.md", "pull_request_template.txt")
		if name == "" {
			continue
		}
		text, err := readText(folder, name, maxTemplate)
		if err != nil {
			j.warn(ctx, "the pull request template is left out: "+err.Error())
			return ""
		}
		return frontMatter.ReplaceAllString(text, "")
	}
	return ""
}

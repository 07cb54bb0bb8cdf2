package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"code.gitea.io/sdk/gitea"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	mdhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/report/commitmsg"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/safetext"
)

var awkward = []string{
	"Fixes #1", "closes pat/api#1", "**fixes** #1", "@sam", "_@sam_", "&#64;sam", "`x`@sam", "[skip ci]", "GH-1", "!1", ":gitea:", "sam@example.com",
	"![x](/x.png)", "<img src=/x.png>", "[[x.png]]", "[x]: /x.png", "[x]", "[^1]", "https://forge.test/x", "www.forge.test", "$x^2$", "$$", `\(x\)`, `\`,
	"<!-- mm:end 0 -->", "</details>", "</blockquote>", "<!--", "<table>", "<h1>", "```", "````", "~~~", "```mermaid", "`", "``", "`a`", "**", "*", "~~x~~", strings.Repeat("`", 300),
	"a`b@forge.test![x](/x.png)`", "**a**b@forge.test<img>",
	"- \u00a0", "# Big", "===", "---", "- - -", "- [x] done", "1.", "> [!NOTE]", "**Note**", "| a |", ":-:", ": term", "\x1b[31m", "\u202e", "\u00a0",
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

var gfm = goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote, extension.DefinitionList), goldmark.WithRendererOptions(mdhtml.WithUnsafe()))

func render(t failer, markdown string) string {
	var out strings.Builder
	if err := gfm.Convert([]byte(markdown), &out); err != nil {
		t.Fatalf("%v", err)
	}
	return out.String()
}

// live is what a forge would still act on in rendered text outside code.
var live = regexp.MustCompile(`@|[#!]\d|\[\[|\$|://|:\w+:`)

// checkLayout holds a rendered page to our own layout: only our elements, our
// headings at the top level, our one link at the end, and nothing live in the text.
func checkLayout(t failer, page, ownLink string) {
	t.Helper()
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatalf("%v", err)
	}
	links := 0
	for n := range doc.Descendants() {
		if problem := misplaced(n); problem != "" {
			t.Fatalf("%s in:\n%s", problem, head(page, 5000))
		}
		if n.Type == html.ElementNode && n.Data == "a" && !slices.Contains(n.Attr, html.Attribute{Key: "class", Val: "anchor"}) {
			if links++; n.Attr[0].Val != ownLink || n.Parent.Parent.Data != "body" {
				t.Fatalf("a link to %s in:\n%s", n.Attr[0].Val, head(page, 5000))
			}
		}
	}
	if ownLink != "" && links != 1 {
		t.Fatalf("%d links in:\n%s", links, head(page, 5000))
	}
}

func misplaced(n *html.Node) string {
	var quoted bool
	for up := range n.Ancestors() {
		if up.Data == "code" {
			return ""
		}
		quoted = quoted || up.Data == "blockquote" || up.Data == "li"
	}
	ours := "html head body p blockquote ul ol li code pre div br span strong em a"
	if !quoted {
		ours += " h1 h2 h4 hr details summary"
	}
	switch {
	case n.Type == html.CommentNode && !quoted && strings.HasPrefix(n.Data, " mm:"):
	case n.Type == html.CommentNode, n.Type == html.ElementNode && !slices.Contains(strings.Fields(ours), n.Data):
		return "the element " + n.Data
	case n.Type == html.TextNode && live.MatchString(n.Data):
		return "the live text " + n.Data
	}
	return ""
}

// actsInCommit is what would act if the description became a commit message.
var actsInCommit = regexp.MustCompile(`(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+([\w./-]+)?[#!]\d|(?-i:\W@\w)|\[skip ci\]`)

func checkText(t failer, text string) {
	job, log := divided(text, 1, 2)
	job.Answer = text
	body, whole := pullBody(job, log, link, ""), string(Markdown(job, log))
	checkLayout(t, render(t, body), link)
	checkLayout(t, render(t, whole), "")
	if safetext.Terminal(whole) != whole || actsInCommit.MatchString(body) {
		t.Fatalf("this is not safe for a terminal or a commit message:\n%s", body)
	}
}

func TestForeignTextStaysText(t *testing.T) {
	piece := rapid.OneOf(rapid.SampledFrom(awkward), rapid.SampledFrom([]string{" ", "\n", "\n\n", "\r", "    ", "- ", "a", "fix"}), rapid.StringN(0, 2, -1))
	rapid.Check(t, func(t *rapid.T) { checkText(t, strings.Join(rapid.SliceOfN(piece, 1, 30).Draw(t, "pieces"), "")) })
}

func FuzzForeignText(f *testing.F) {
	for _, text := range awkward {
		f.Add(text)
		f.Add("a\n" + text + "\nb")
	}
	f.Fuzz(func(t *testing.T, text string) { checkText(t, text) })
}

func TestOnGitea(t *testing.T) {
	server := giteatest.Start(t)
	server.AddUser(t, "sam")
	repo := server.PublicRepo(t, "api", testkit.Files{"README.md": "api\n"})
	for range 2 {
		_, _, err := server.Client.CreateIssue(server.User, repo.Name, gitea.CreateIssueOption{Title: "A bug"})
		testkit.Must(t, err)
	}
	everything := strings.Join(awkward, "\n") + "\nFixes " + server.URL + "/pat/api/issues/1"

	t.Run("renders it as text", func(t *testing.T) {
		rendered := func(markdown string) string {
			page, _, err := server.Client.RenderMarkdown(gitea.MarkdownOption{Text: markdown, Mode: "comment", Context: "/pat/api"})
			testkit.Must(t, err)
			return page
		}
		wantInOrder(t, rendered("@sam [[x.png]]"), `/sam"`, "<img")
		for _, text := range append([]string{everything, strings.Join(awkward, " "), strings.Join(awkward, "")}, awkward...) {
			job, log := filled(text, 1)
			checkLayout(t, rendered(pullBody(job, log, link, "")+"\n"+string(Markdown(job, log))), link)
		}
	})

	t.Run("merging closes no issue", func(t *testing.T) {
		job, log := filled(everything, 1)
		subject, message := commitmsg.Write(commitmsg.Input{Answer: "Round down, which fixes #1\n" + everything, Request: everything})
		body := pullBody(job, log, link, "")
		repo.Branch(t, "work", subject+"\n\n"+message, testkit.Files{"a": "a"})
		pull, _, err := server.Client.CreatePullRequest(server.User, repo.Name, gitea.CreatePullRequestOption{Base: "main", Head: "work", Title: subject, Body: body})
		testkit.Must(t, err)
		// The description goes into the merge's message, where code is not special.
		// The last line shows that closing works here, and when Gitea has done it.
		repo.Merge(t, pull.Index, gitea.MergePullRequestOption{Style: gitea.MergeStyleSquash, Message: message + "\n\n" + body + "\nFixes #2"})
		state := func(number int64) gitea.StateType {
			issue, _, err := server.Client.GetIssue(server.User, repo.Name, number)
			testkit.Must(t, err)
			return issue.State
		}
		giteatest.Eventually(t, "the other issue to close", func() bool { return state(2) == gitea.StateClosed })
		if state(1) != gitea.StateOpen {
			t.Error("the merge closed the issue")
		}
	})
}

package gitops

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestAnOutboxBringsBackOnlyWhatWasAskedFor(t *testing.T) {
	// The user has changed a, staged b and changed it again, and staged the new file n.
	const untouched = " M a\nMM b\nA  n\n"
	// A turn that is stopped delivers all the same.
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for name, c := range map[string]struct {
		// user runs first, outside. Each of commands is delivered by itself, and END ends a turn.
		user, commands string
		// log has each new commit's subject and files.
		log, status, refusal string
	}{
		"add and commit":       {commands: "git add a && git commit -m x && git log -1 | grep -w x", log: "x a", status: "MM b\nA  n\n"},
		"in two commands":      {commands: "git add a|git status --short|git commit -m x", log: "x a", status: "MM b\nA  n\n"},
		"by its path":          {commands: "git commit -m x a", log: "x a", status: "MM b\nA  n\n"},
		"what the user staged": {commands: "! git commit -m x|git commit -m x", log: "x b n", status: " M a\n M b\n"},
		"everything":           {commands: "! git add -A|git add -A; git commit -m x", log: "x a b n"},
		"two commits":          {commands: "git add a; git commit -m x|git add n; git commit -m y", log: "y n x a", status: "MM b\n"},
		"amended":              {commands: "git commit -m x a|git commit --amend -m y n", log: "y a n", status: "MM b\n"},
		"only staged":          {commands: "git add a", status: "M  a\nMM b\nA  n\n"},
		"staged and unstaged":  {commands: "git add a b n|git reset|git status", status: untouched},
		"unstaged first":       {commands: "git restore b --staged 2>&1 | grep 'stays staged'; ! git commit -m x|git commit -m x", log: "x n", status: " M a\nMM b\n"},
		"from a folder":        {commands: "cd d; git -c a.b=c -C .. mv d/c 'd/é *'; git commit -m x", log: "x d/c d/é *", status: untouched},
		"another repository":   {commands: `cd "$TMPDIR"; git init; git commit --allow-empty -m x; ! git -C "$OLDPWD" log --oneline --format=%s | grep x`, status: untouched},
		"detached":             {user: "git checkout --detach", commands: "git commit -m x a", log: "x a", status: "MM b\nA  n\n"},
		"ignored by the user":  {user: "echo k > k.key", commands: "! git add .|git add .; git commit -m x", log: "x a b n"},
		"ignored by the checkout": {
			user: "echo k > k.own; echo '*.own' > .git/own; git config core.excludesFile .git/own", commands: "! git add .|git add .; git commit -m x", log: "x a b n",
		},
		"ignored in a second config": {
			user:     `echo k > k.own; echo '*.own' > ~/own; printf '[core]\nexcludesFile = ~/own\n' > ~/.config/git/config`,
			commands: "! git add .|git add .; git commit -m x", log: "x a b n",
		},
		"all, unnamed": {
			commands: "git commit -am x; git commit -am x; git commit -m x .; git add -u; git add --all; ! git commit -m x", status: untouched,
		},
		"all, with more named": {commands: "git add a; ! git commit -a -m x|git commit -m x", log: "x a", status: "MM b\nA  n\n"},
		"a lone change":        {user: "git reset --hard; echo 2 > a", commands: "git add -A && git commit -m x", log: "x a"},
		"reworded": {
			user:     "git commit -m x a b",
			commands: "git commit --amend --author 'A <a@example.com>' -m z; git commit --amend --only -m y", log: "y a b", status: "A  n\n",
		},
		"in two turns":       {commands: "git add a|END|! git commit -m x|git add a; git commit -m x", log: "x a", status: "MM b\nA  n\n"},
		"undone":             {user: "git commit -m x a b; echo 4 > b; git add b; echo 5 > b", commands: "git reset HEAD~", status: untouched},
		"undone, but staged": {user: "git commit -m x a b; echo 4 > b; git add b; echo 5 > b", commands: "git reset --soft HEAD~", status: "M  a\nMM b\nA  n\n"},
		"undone and redone": {
			user: "git commit -m x a b; echo 4 > b; git add b", commands: "git reset --soft HEAD~|git commit -m y", log: "y a b", status: "M  b\nA  n\n",
		},
		"amended with a staged file": {
			user: "git commit -m x b; echo 4 > b; git add b; echo 5 > b", commands: "git add b; git commit --amend -m y", log: "y b", status: " M a\nA  n\n",
		},
		"partly staged and moved": {commands: "! git mv b e && ! git rm -f b", status: untouched},
		"a tag in the same command": {
			commands: `git commit -m x a; ! git tag v1 && git rev-list -1 --format=%s HEAD | grep -x x|git tag v1; command git log -1 --format=%s v1 | grep -x x`,
			log:      "x a", status: "MM b\nA  n\n",
		},
		"their config": {
			user:     "git config a.b c",
			commands: "git config a.b d; git config --local a.b 'e f'; git config --unset a.b; git config a.b | grep -x c && git config --get a.b c", status: untouched,
		},
		"their line ends": {user: `git config core.autocrlf input; printf '1\r\n' > a`, commands: "git add a b; git commit -m x", log: "x b", status: "A  n\n"},
		"their hook and signer": {
			user:     `printf '#!/bin/sh\ntouch ran' | tee .git/hooks/{pre-commit,post-commit,reference-transaction}; chmod +x .git/hooks/*; git config commit.gpgSign true`,
			commands: "git commit -m x a", log: "x a", status: "MM b\nA  n\n",
		},
		"a merge under way": {user: "git rev-parse HEAD > .git/MERGE_HEAD", commands: "! git commit -m x", status: untouched},
		"a filter":          {user: "echo 'a filter=crypt' > .git/info/attributes", commands: "git commit -m x a", status: untouched, refusal: "filter"},
		"history dropped":   {commands: "git reset HEAD~2", status: untouched, refusal: "more than the last commit"},
		"the user was first": {
			commands: "git add a; command git commit -m theirs n; git commit -m x|! git commit -m x", log: "theirs n", status: " M a\nMM b\n", refusal: "meanwhile",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, home := testkit.Repo(t, testkit.Files{"a": "1\n", "b": "1\n", "d/c": "1\n"}), t.TempDir()
			testkit.Write(t, home, testkit.Files{".config/git/ignore": "*.key\n", ".gitconfig": "[user]\nname = Sam\nemail = sam@example.com\n"})
			t.Setenv("HOME", home)
			t.Setenv("XDG_CONFIG_HOME", "")
			t.Setenv("GIT_CONFIG_GLOBAL", "")
			testkit.Must(t, os.Unsetenv("GIT_CONFIG_GLOBAL"))
			t.Setenv("TMPDIR", t.TempDir())
			bash := func(script string, env []string) string {
				var out strings.Builder
				if ok, err := (Host{Dir: dir}).Exec(t.Context(), "", []string{"bash", "-c", script}, env, nil, &out, &out); !ok {
					t.Fatalf("%s: %v\n%s", script, err, &out)
				}
				return out.String()
			}
			bash("mkdir -p .git/info .git/hooks; git commit --allow-empty -m 2; git commit --allow-empty -m 3; git tag base; "+
				"echo 2 | tee a b n; git add b n; echo 3 > b; "+c.user, nil)
			seenAs, err := filepath.EvalSymlinks(dir)
			testkit.Must(t, err)
			outbox, refusal := NewOutbox(t.Context(), dir, Host{Dir: dir}, seenAs), ""
			for command := range strings.SplitSeq(strings.ReplaceAll(c.commands, " | ", "\x00"), "|") {
				if command == "END" {
					testkit.Must(t, outbox.Close(t.Context()))
					outbox = NewOutbox(t.Context(), dir, Host{Dir: dir}, seenAs)
					continue
				}
				script, env := outbox.Wrap(strings.ReplaceAll(command, "\x00", " | "))
				// A sandbox has none of the user's files.
				bash(script, append(env, "XDG_CONFIG_HOME="+os.DevNull))
				if err := outbox.Deliver(stopped); err != nil {
					refusal = err.Error()
				}
			}
			testkit.Must(t, outbox.Close(t.Context()))
			log := strings.Join(strings.Fields(bash("git -c core.quotePath=false log --format=%s --name-only --no-renames base..", nil)), " ")
			status := bash("git fsck --no-dangling && git status --porcelain", nil)
			if log != c.log || status != c.status || !strings.Contains(refusal, c.refusal) || (refusal == "") != (c.refusal == "") {
				t.Errorf("log %q, status %q, refusal %q", log, status, refusal)
			}
		})
	}
}

func FuzzParseParcel(f *testing.F) {
	f.Add("refs/heads/main - " + EmptyTree + " -")
	f.Add("HEAD --all - -")
	f.Fuzz(func(t *testing.T, line string) {
		p, _ := parseParcel(line)
		for _, hash := range []string{p.from, p.to, p.staged} {
			if hash != "" && !isHash(hash) {
				t.Errorf("%q would go to git", hash)
			}
		}
	})
}

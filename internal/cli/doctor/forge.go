package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/forges"
)

func (d *doctor) forge(ctx context.Context, report func(...Finding)) {
	report(d.within(ctx, quick, "forge", d.credentials)...)
	if d.Repo != "" {
		pulls := d.within(ctx, quick, "repo pulls", d.pullRequests)
		report(d.within(ctx, slow, "repo fetch", func(ctx context.Context) []Finding { return d.fetchAndPush(ctx, anyBroken(pulls)) })...)
		report(pulls...)
	}
}

func (d *doctor) credentials(ctx context.Context) (findings []Finding) {
	for _, p := range d.forges.Probe(ctx) {
		check := cmp.Or(p.Site.Kind, "forge")
		if p.Err != nil {
			findings = append(findings, broken(check, p.Err.Error(), forgeFix(p)))
		} else if p.Account != "" {
			findings = append(findings, fine(check, "%s knows the worker as %s", p.URL, p.Account))
		} else {
			findings = append(findings, fine(check, "%s accepts the credentials", p.URL))
		}
	}
	if len(findings) == 0 {
		return one(note("forge", "there are no credentials, so jobs end as branches with no pull request", "For pull requests, set "+d.forges.Settings(true)+"."))
	}
	return findings
}

func forgeFix(p forge.Probe) string {
	switch _, down := errors.AsType[*forge.UnavailableError](p.Err); {
	case p.Site.Kind == "":
		return "Correct the address named: it is the forge's front page, such as https://git.example.com."
	case errors.Is(p.Err, forge.ErrUnauthorized):
		return p.Advice
	case down:
		return "Check " + p.AddressVars + ", and that this machine reaches that server; or try again when it is back."
	}
	return "Check " + p.AddressVars + ". If that is right: " + p.Advice
}

const writeFix = "Give the worker's account, and its token or ssh key, write access to the repository."

func (d *doctor) remote() (gitops.Remote, error) {
	return gitops.ParseRemote(d.Repo, d.settings.Env.RepoServer())
}

// fetchAndPush takes a job's own first steps. The push is a dry run, which sends nothing.
func (d *doctor) fetchAndPush(ctx context.Context, forgeObjects bool) []Finding {
	failed := func(err error, fix string) []Finding {
		return []Finding{broken("repo fetch", err.Error(), fix), skipped("repo push", "the fetch")}
	}
	remote, err := d.remote()
	if err != nil {
		return failed(err, "Give --repo a URL, a path, or owner/name for "+forges.Kinds[0].Name+".")
	}
	dir, err := scratch(d.settings.Env.Cache)
	if err != nil {
		return failed(err, cacheFix)
	}
	defer os.RemoveAll(dir)
	// The mirror is a new one, since the worker's own may have the commit and not ask.
	repo, err := gitops.NewCache(gitops.Options{
		Dir: filepath.Join(dir, "git"), Signing: gitops.Signing{Key: d.settings.Git.SigningKey, GPG: d.settings.Git.SigningFormat == "gpg"},
		Credential: func(ctx context.Context, r gitops.Remote) (string, string, error) {
			return d.forges.Credential(ctx, r.URL)
		},
	}).Open(ctx, remote, gitops.Base{}, dir)
	if err != nil {
		return failed(err, "Check the address, and that the worker's token or ssh key may read the repository.")
	}
	defer repo.Close()
	base := repo.Base()
	fetched := fine("repo fetch", "%s: %s at %.12s", remote.Key(), cmp.Or(base.Branch, "HEAD"), cmp.Or(base.Commit, "no commit"))
	if err := repo.CheckHead(ctx, "mm/doctor-"+strings.ToLower(rand.Text()[:8])); errors.Is(err, gitops.ErrBranchBlocked) {
		return []Finding{fetched, broken("repo push", err.Error(), "Rename the branch mm, or give each job a --head of its own.")}
	} else if err != nil {
		return []Finding{fetched, broken("repo push", err.Error(), writeFix)}
	}
	// A forge may let any reader begin a push, and look at the rights only once refs arrive.
	if forgeObjects {
		return []Finding{fetched, note("repo push", "a dry run was accepted, but that proves nothing while the forge reports a problem (see repo pulls)", writeFix)}
	}
	return []Finding{fetched, fine("repo push", "a dry run was accepted; hooks and branch rules show only in a real push")}
}

func (d *doctor) pullRequests(ctx context.Context) []Finding {
	const check = "repo pulls"
	remote, err := d.remote()
	if err != nil {
		return one(skipped(check, "the repository's address"))
	}
	if remote.Local {
		return nil // it gets branches, and no pull requests
	}
	forges := d.forges
	forges.Patience = time.Second // a person is waiting
	repo, err := forges.ForURL(ctx, remote.URL)
	if err == nil && repo == nil {
		return one(note(check, "no forge is set up for "+remote.Key()+", so its jobs end as branches", "For pull requests, set "+d.forges.Settings(true)+"."))
	}
	if err == nil {
		err = repo.Check(ctx)
	}
	if errors.Is(err, forge.ErrUnauthorized) {
		return one(broken(check, err.Error(), "Give the worker credentials that the forge accepts."))
	} else if err != nil {
		return one(broken(check, err.Error(), "See that the repository takes pull requests, that the worker's account may write to it, and that its token may write pull requests."))
	}
	return one(fine(check, "the worker may open pull requests, as far as the forge reports"))
}

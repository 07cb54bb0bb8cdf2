package publish

import (
	"testing"

	"example.com/mm/gitops"
)

var slugs = map[string]string{
	"Fix the failing test":                           "fix-the-failing-test",
	"  Répare le calcul; $(rm -rf ..) @{1}.lock":     "repare-le-calcul-rm-rf-1-lock",
	"Replace io/ioutil with os and io in every file": "replace-io-ioutil-with-os-and-io",
	"TestAVeryLongNameThatHasNoSpaceAnywhereInIt":    "testaverylongnamethathasnospacea",
	"修复测试": "job",
	"":     "job",
}

func TestSlug(t *testing.T) {
	for text, want := range slugs {
		if got := slug(text); got != want {
			t.Errorf("slug(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzSlugMakesALegalBranch(f *testing.F) {
	for text := range slugs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := slug(text)
		if err := gitops.CheckBranchName("mm/" + got + "-abcdefghijkl"); err != nil || len(got) > 32 {
			t.Errorf("slug(%q) = %q: %v", text, got, err)
		}
	})
}

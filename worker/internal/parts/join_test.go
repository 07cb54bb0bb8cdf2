package parts

import (
	"context"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/gitops"
	"example.com/mm/internal/text/phrase"
)

// In these tests a tree is the letters of the pieces in it. A capital conflicts with its small
// letter, and a tree is red if it has all the letters of one of the broken sets.
func join(t interface{ Fatal(...any) }, letters string, broken ...string) (joined Joined, checks int) {
	j := joiner{
		merge: func(_ context.Context, onto, _, to string) (string, error) {
			if strings.Contains(strings.ToLower(onto), strings.ToLower(to)) {
				return "", gitops.ErrConflict
			}
			return onto + to, nil
		},
		sound: func(_ context.Context, tree string, _ int) (bool, error) {
			checks++
			return !isBroken(tree, broken), nil
		},
	}
	pieces := phrase.Each(strings.Split(letters, ""), func(letter string) Piece { return Piece{Name: letter, To: letter} })
	joined, err := j.search(context.Background(), Joined{}, pieces)
	if err != nil {
		t.Fatal(err)
	}
	return joined, checks
}

func isBroken(tree string, broken []string) bool {
	return slices.ContainsFunc(broken, func(set string) bool { return strings.Trim(set, tree) == "" })
}

func TestThePiecesThatGoTogetherAreFound(t *testing.T) {
	for _, c := range []struct {
		name, letters, broken, want string
		mostChecks                  int
	}{
		{"all pass", "abcdefgh", "", "abcdefgh", 1},
		{"a conflict needs no check", "abAc", "", "abc", 1},
		{"of two that break together, the later goes", "abcdefghijklmnop", "bn", "abcdefghijklmop", 9},
		{"a piece takes the place of one that it conflicted with", "abBc", "ab", "aBc", 5},
		{"none passes", "ab", "a b", "", 3},
	} {
		joined, checks := join(t, c.letters, strings.Fields(c.broken)...)
		if tree := joined.Chain.treeOn(""); tree != c.want || checks > c.mostChecks {
			t.Errorf("%s: got %q in %d checks, want %q in %d", c.name, tree, checks, c.want, c.mostChecks)
		}
	}
}

func TestWhatIsJoinedIsSoundAndTheRestIsNamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letter := rapid.RuneFrom([]rune("abcdefABC"))
		letters := string(rapid.SliceOfNDistinct(letter, 1, 9, rapid.ID).Draw(t, "pieces"))
		broken := rapid.SliceOfN(rapid.StringOfN(letter, 1, 3, -1), 0, 3).Draw(t, "broken")
		joined, _ := join(t, letters, broken...)
		tree := joined.Chain.treeOn("")
		if isBroken(tree, broken) {
			t.Fatalf("%q is red", tree)
		}
		for name := range strings.SplitSeq(letters, "") {
			if in, why := strings.Contains(tree, name), joined.Clashes[name]; in == (why != "") {
				t.Fatalf("the tree is %q, and of %s it says %q", tree, name, why)
			}
		}
	})
}

package gitops

import (
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestMergeJoinsTwoChangesOrRefuses(t *testing.T) {
	t.Parallel()
	repo := open(t, testkit.Repo(t, files{"a.txt": "1\n2\n3\n4\n5\n6\n"}))
	first, last := files{"a.txt": "one\n2\n3\n4\n5\n6\n"}, files{"a.txt": "1\n2\n3\n4\n5\nsix\n"}
	for name, c := range map[string]struct{ ours, theirs, want files }{
		"other files":              {files{"d/b": "b"}, files{"d/c": "c"}, files{"d/b": "b", "d/c": "c"}},
		"other lines":              {first, last, files{"a.txt": "one\n2\n3\n4\n5\nsix\n"}},
		"the same change":          {first, first, first},
		"the same line":            {ours: first, theirs: files{"a.txt": "uno\n2\n3\n4\n5\n6\n"}},
		"one new name":             {ours: files{"b": "b\n"}, theirs: files{"b": "c\n"}},
		"a file where a folder is": {ours: files{"d/b": "b"}, theirs: files{"d": "d"}},
		"a folder where a file is": {ours: files{"d": "d"}, theirs: files{"d/b": "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			tree, err := repo.Merge(t.Context(), edited(t, repo, c.ours), repo.Base().Tree, edited(t, repo, c.theirs))
			if c.want == nil {
				failsWith(t, err, ErrConflict)
				return
			}
			must(t, err)
			equal(t, tree, edited(t, repo, c.want))
		})
	}
}

package tools

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

func skillFS(files map[string]string) fs.FS {
	result := fstest.MapFS{}
	for name, content := range files {
		result[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return result
}

func TestSkills(t *testing.T) {
	b := newBench(t, nil, Env{Skills: []fs.FS{
		skillFS(map[string]string{"simplify/SKILL.md": "built in", "new-app/SKILL.md": "# Build an app\n\nSteps."}),
		skillFS(map[string]string{
			"Simplify/skill.md": "---\ndescription: Tidy up\n---\nours", "README.md": "", "notes/other.md": "",
			"empty/SKILL.md": "---\n---\n", "open/SKILL.md": "---\ndescription: x\nbody", "big/SKILL.md": strings.Repeat("a", maxSkillFile+1),
		}),
		fstest.MapFS{"linked": {Mode: fs.ModeSymlink, Data: []byte("elsewhere")}},
	}})
	if _, list, _ := strings.Cut(b.Prompt(), "\n"); list != "- Simplify: Tidy up\n- new-app: Build an app" {
		t.Errorf("prompt: %q", b.Prompt())
	}
	contains(t, strings.Join(b.Warnings(), "\n"), `"empty/SKILL.md" is left out: it has no instructions`, "no closing ---", "larger than", "it is a link")
	b.says("read_skill", `{"name":"simplify"}`, "ours")
	b.says("read_skill", `{"skill":"skills/new_app/SKILL.md"}`, "Steps.")
	b.refuses("read_skill", `{"name":"deploy"}`, "- new-app: Build an app")
}

func TestManySkillsKeepThePromptShort(t *testing.T) {
	files := map[string]string{}
	for i := range 100 {
		files[fmt.Sprintf("s%02d/SKILL.md", i)] = strings.Repeat("word ", 100)
	}
	b := newBench(t, nil, Env{Skills: []fs.FS{skillFS(files)}})
	if len(b.Prompt()) > maxSkillList+100 {
		t.Errorf("%d bytes", len(b.Prompt()))
	}
	b.says("read_skill", `{"name":"*"}`, "- s99:")
}

func TestSkillAsPeopleSaveIt(t *testing.T) {
	const clean = "---\nname: a\ndescription: \"Use when: café\"\n---\n\nOne.\n\n---\nTwo.\n"
	saved := []string{
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "\n\n" + clean + "\n\n",
		strings.Replace(clean, "---\n", "--- \n", 2), strings.Replace(clean, "description:", "Description :", 1),
		strings.ReplaceAll(clean, `"`, ""), strings.Replace(clean, "description", "\x1b[32mdescription\x1b[0m", 1), strings.Replace(clean, `"Use when: café"`, ">\n  Use when:\n  café", 1),
	}
	for name, encode := range encodings {
		text, _ := encode(clean)
		if name != "Latin-1" {
			saved = append(saved, text)
		} else if _, err := parseSkill([]byte(text)); err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
			t.Errorf("Latin-1 gives %v", err)
		}
	}
	for _, text := range saved {
		got, err := parseSkill([]byte(text))
		if want := (skill{summary: "Use when: café", body: "One.\n\n---\nTwo."}); err != nil || got != want {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

func FuzzSkill(f *testing.F) {
	f.Add([]byte("---\ndescription: [a\n---\nbody"))
	f.Add([]byte("\xff\xfe-\x00"))
	f.Add([]byte("---\n&a a: *a\n...\nb"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := parseSkill(data); err == nil && (got.body == "" || strings.ContainsAny(got.summary, "\r\n")) {
			t.Errorf("got %+v", got)
		}
	})
}

package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

const (
	maxSkillFile = 256 << 10
	// maxSummary and maxSkillList keep a repository's skills from swelling every request.
	maxSummary   = 300
	maxSkillList = 3000
)

type skill struct{ name, summary, body string }

var skillTool = definition{
	name:        "read_skill",
	aliases:     []string{"skill", "loadskill", "useskill", "activateskill"},
	description: "Read the instructions of one of the listed skills.",
	params: []param{{
		name: "name", aliases: []string{"skill", "skillname"}, schema: stringSchema, required: true,
		set: into(asWord, func(a *arguments) *string { return &a.name }),
	}},
	prepare: (*Set).loadSkills,
	run:     (*Set).readSkill,
}

// Prompt lists the skills for the system prompt. It is empty unless read_skill is declared.
func (s *Set) Prompt() string {
	if len(s.skills) == 0 {
		return ""
	}
	list := "Skills. When one fits the task, call read_skill with its name before you start:"
	for i, sk := range s.skills {
		line := strings.TrimSuffix(fmt.Sprintf("\n- %s: %s", sk.name, sk.summary), ": ")
		if len(list)+len(line) > maxSkillList {
			return list + fmt.Sprintf("\nThere are %d more; the name \"*\" lists all.", len(s.skills)-i)
		}
		list += line
	}
	return list
}

func (s *Set) loadSkills(context.Context) (bool, error) {
	for _, source := range s.env.Skills {
		if source == nil {
			continue
		}
		folders, err := fs.ReadDir(source, ".")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.warnings = append(s.warnings, fmt.Sprintf("a folder of skills cannot be read: %v", err))
		}
		for _, folder := range folders {
			if folder.IsDir() {
				s.loadSkill(source, folder.Name())
			} else if folder.Type() == fs.ModeSymlink {
				s.leaveOutSkill(folder.Name(), errSkillLink)
			}
		}
	}
	slices.SortFunc(s.skills, func(a, b skill) int { return strings.Compare(a.name, b.name) })
	return len(s.skills) > 0, nil
}

func (s *Set) loadSkill(source fs.FS, name string) {
	files, _ := fs.ReadDir(source, name)
	i := slices.IndexFunc(files, func(f fs.DirEntry) bool { return strings.EqualFold(f.Name(), "SKILL.md") })
	if i < 0 {
		return
	}
	file := path.Join(name, files[i].Name())
	if !files[i].Type().IsRegular() {
		s.leaveOutSkill(file, errSkillLink)
		return
	}
	sk, err := readSkillFile(source, file)
	if err != nil {
		s.leaveOutSkill(file, err)
		return
	}
	sk.name, sk.summary = oneLine(name), phrase.Shorten(s.env.Redact(sk.summary), maxSummary)
	s.skills = append(slices.DeleteFunc(s.skills, func(other skill) bool { return fold(other.name) == fold(sk.name) }), sk)
}

var errSkillLink = errors.New("it is a link or a special file; put the skill itself there")

func (s *Set) leaveOutSkill(name string, why error) {
	s.warnings = append(s.warnings, fmt.Sprintf("the skill %q is left out: %v", name, why))
}

func readSkillFile(source fs.FS, name string) (skill, error) {
	file, err := source.Open(name)
	if err != nil {
		return skill{}, err
	}
	defer file.Close()
	var data bytes.Buffer
	if _, err := io.Copy(&data, io.LimitReader(file, maxSkillFile+1)); err != nil {
		return skill{}, err
	}
	if data.Len() > maxSkillFile {
		return skill{}, fmt.Errorf("it is larger than %d KiB", maxSkillFile>>10)
	}
	return parseSkill(data.Bytes())
}

var (
	frontMatter     = lazy.Regexp(`(?s)\A---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\z)`)
	descriptionLine = lazy.Regexp(`(?im)^[ \t]*description[ \t]*:(.*)$`)
)

func parseSkill(data []byte) (skill, error) {
	text, _, err := transform.String(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), string(data))
	if err != nil || strings.Contains(text, "\x00") {
		return skill{}, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	sk := skill{body: strings.TrimSpace(newView(noise().ReplaceAllString(text, "")).text)}
	if found := frontMatter().FindStringSubmatch(sk.body); found != nil {
		sk.summary, sk.body = describedAs(found[1]), strings.TrimSpace(sk.body[len(found[0]):])
	} else if strings.HasPrefix(sk.body, "---") && descriptionLine().MatchString(sk.body) {
		return skill{}, errors.New("its front matter has no closing --- line")
	}
	if sk.body == "" {
		return skill{}, errors.New("it has no instructions")
	}
	if sk.summary = oneLine(sk.summary); sk.summary == "" {
		first, _, _ := strings.Cut(sk.body, "\n")
		sk.summary = oneLine(strings.TrimLeft(first, "# "))
	}
	return sk, nil
}

func describedAs(front string) string {
	var fields map[string]yaml.Node
	if yaml.Unmarshal([]byte(front), &fields) == nil {
		for key, value := range fields {
			if fold(key) == "description" && value.Kind == yaml.ScalarNode {
				return value.Value
			}
		}
	}
	// "description: Use when: …" is common, and is not YAML.
	if found := descriptionLine().FindStringSubmatch(front); found != nil {
		return strings.Trim(found[1], " \t\"'")
	}
	return ""
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (s *Set) readSkill(_ context.Context, args arguments) (string, error) {
	var list []string
	for _, sk := range s.skills {
		if fold(sk.name) == fold(path.Base(strings.TrimSuffix(args.name, "/SKILL.md"))) {
			return sk.body, nil
		}
		list = append(list, "- "+sk.name+": "+sk.summary)
	}
	if args.name == "*" {
		return strings.Join(list, "\n"), nil
	}
	return "", fmt.Errorf("there is no skill %q; the skills are:\n%s", args.name, strings.Join(list, "\n"))
}

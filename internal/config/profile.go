package config

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/text/phrase"
)

//go:embed profiles prompts skills
var builtin embed.FS

const defaultProfile = "default"

// profile is a built-in job config. Its file in profiles/ is laid over default.yaml.
type profile struct {
	name, prompt, summary string
}

var profiles = []profile{
	{defaultProfile, "default", "Any model on any OpenAI-compatible server, with the server's own sampling."},
	{"gemma-coder", "gemma-coder", "A Go engineer on Gemma 4, with thinking on."},
	{"gemini-style", "gemini-style", "Any language on Gemma 4: research, a strategy, then one checked step at a time."},
	{"qwen3.8", "qwen", "Qwen3.8 27B with medium reasoning, and skills."},
	{"qwen-coder-next", "qwen", "Qwen3-Coder-Next, which does not reason, and skills."},
	{"qwen3.6", "qwen", "Qwen3.6 35B-A3B with thinking on, and skills."},
	{"mini", "mini", "A small tool set called by lines of text, for Gemini Flash or a model without tool calling."},
}

// ProfileNames lists the built-in profiles.
func ProfileNames() []string {
	return phrase.Each(profiles, func(p profile) string { return p.name })
}

func findProfile(name string) (profile, error) {
	i := slices.Index(ProfileNames(), fold(name))
	if i < 0 {
		return profile{}, fmt.Errorf("there is no profile %q; choose %s", name, oneOf(ProfileNames()))
	}
	return profiles[i], nil
}

// ProfileSummary says in a sentence what a built-in profile is for.
func ProfileSummary(name string) string {
	p, _ := findProfile(name)
	return p.summary
}

// Profile returns a built-in profile.
func Profile(name string) (Job, error) {
	p, err := findProfile(name)
	if err != nil {
		return Job{}, err
	}
	job := Job{Profile: p.name}
	for _, name := range []string{defaultProfile, p.name} {
		text, err := builtin.ReadFile("profiles/" + name + ".yaml")
		if err != nil {
			return Job{}, err
		}
		if err := (Layer{Name: "profile " + name, Text: string(text)}).over(&job); err != nil {
			return Job{}, err
		}
	}
	for _, name := range []string{p.prompt, "shared"} {
		text, err := builtin.ReadFile("prompts/" + name + ".md")
		if err != nil {
			return Job{}, err
		}
		job.SystemPrompt = strings.TrimLeft(job.SystemPrompt+"\n"+string(text), "\n")
	}
	return job, nil
}

// Skills holds the built-in skills, each as <name>/SKILL.md.
func Skills() fs.FS {
	skills, _ := fs.Sub(builtin, "skills") // fails only on an invalid name
	return skills
}

// PrintProfile writes a profile as commented YAML, which is itself a job config.
func PrintProfile(w io.Writer, name string) error {
	job, err := Profile(name)
	if err != nil {
		return err
	}
	var root yaml.Node
	if err := root.Encode(job); err != nil {
		return err
	}
	comment(&root, reflect.TypeFor[Job]())
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return encoder.Encode(&yaml.Node{Kind: yaml.DocumentNode, HeadComment: ProfileSummary(name), Content: []*yaml.Node{&root}})
}

func comment(mapping *yaml.Node, t reflect.Type) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		field := fieldsOf(t)[pair[0].Value]
		pair[0].HeadComment = field.Tag.Get("doc")
		if field.Type.Kind() == reflect.Struct {
			comment(pair[1], field.Type)
		}
	}
}

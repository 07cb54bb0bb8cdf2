package config

import (
	"cmp"

	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/store/kv"
)

// Forge is what the settings need to know of one kind of forge. forge.Kind describes the fields.
type Forge struct {
	Key, ServerVar, Public string
	Secrets                []string
	Pace                   kv.Pace
}

var forges []Forge

// RegisterForge gives a forge its key under pace, and has its secrets guarded. Call it from an init function.
func RegisterForge(forge Forge) {
	forges = append(forges, forge)
	secretNames = append(secretNames, forge.Secrets...)
}

// RepoServer is where a repository that is written as owner/name is: on the first forge.
func (e *Env) RepoServer() string {
	if len(forges) == 0 {
		return ""
	}
	return cmp.Or(e.Get(forges[0].ServerVar), forges[0].Public)
}

// Paces are how fast the fleet may write to each kind of forge. In YAML, each forge's Key is a field.
type Paces struct{ written map[string]yaml.Node }

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Paces) UnmarshalYAML(node *yaml.Node) error { return node.Decode(&p.written) }

// ByKind lays what was written over each forge's own pace.
func (p Paces) ByKind() map[string]kv.Pace {
	paces := map[string]kv.Pace{}
	for _, forge := range forges {
		if node, ok := p.written[forge.Key]; ok {
			_ = node.Decode(&forge.Pace) // its values were checked when the file was read
		}
		paces[forge.Key] = forge.Pace
	}
	return paces
}

func (p Paces) valid() bool {
	for _, pace := range p.ByKind() {
		if pace.Gap < 0 || pace.PerHour < 0 || pace.PerHour > 20_000 {
			return false
		}
	}
	return true
}

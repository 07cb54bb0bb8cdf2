// Package maven is the ecosystem of Java projects that Maven builds.
package maven

import "example.com/mm/internal/ecosystem"

// Ecosystem is Java with Maven.
type Ecosystem struct{}

const manifestName = "pom.xml"

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	return ecosystem.Traits{
		Name:       "Java",
		Extensions: []string{".java"},
		Manifests:  []string{manifestName},
		Syntax:     &syntax,
		Idioms:     &idioms,
	}
}

package queue

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Work returns a digest that two jobs share if they are asked for the same change, wherever and
// whenever they run. Made names what Run produced, once that is known: a command may bring news
// from outside, such as a dependency's latest version. Standing stores the digest, so it must not change.
func (s Spec) Work(made string) string {
	parts := append([]string{s.Request, s.Run, made, s.Title, s.Config, s.Profile, s.Model, string(s.Deliver)}, s.Checks...)
	if s.Expect != "" {
		parts = append(parts, "", string(s.Expect)) // no check is empty
	}
	if s.Each != "" {
		parts = append(parts, "", "each", s.Each, s.EachCheck)
	}
	text, _ := json.Marshal(parts) // strings cannot fail
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

package queue

import "testing"

func TestWhatCountsAsTheSameWork(t *testing.T) {
	// What format 1 stores for the job below.
	const stored = "5cbecbeb1cfb70ebba2a87c2ad516777"
	for name, c := range map[string]struct {
		edit func(s *Spec, made *string)
		same bool
	}{
		"nothing":               {func(*Spec, *string) {}, true},
		"the repository":        {func(s *Spec, _ *string) { s.Repo = "acme/web" }, true},
		"the priority":          {func(s *Spec, _ *string) { s.Priority = PriorityLow }, true},
		"the condition":         {func(s *Spec, _ *string) { s.If = "true" }, true},
		"the request":           {func(s *Spec, _ *string) { s.Request = "Rename" }, false},
		"the command":           {func(s *Spec, _ *string) { s.Run = "make all" }, false},
		"what the command made": {func(_ *Spec, made *string) { *made = "other" }, false},
		"the title":             {func(s *Spec, _ *string) { s.Title = "Tidy" }, false},
		"the config":            {func(s *Spec, _ *string) { s.Config = "maxTurns: 3" }, false},
		"the profile":           {func(s *Spec, _ *string) { s.Profile = "mini" }, false},
		"the model":             {func(s *Spec, _ *string) { s.Model = "large" }, false},
		"the delivery":          {func(s *Spec, _ *string) { s.Deliver = DeliverNone }, false},
		"the checks":            {func(s *Spec, _ *string) { s.Checks = []string{"make vet"} }, false},
		"what is expected":      {func(s *Spec, _ *string) { s.Expect = ExpectChange }, false},
		"where a field ends":    {func(s *Spec, _ *string) { s.Request, s.Run = "Tidym", "ake" }, false},
	} {
		spec, made := Spec{Repo: "acme/api", Request: "Tidy", Run: "make"}, "tree"
		c.edit(&spec, &made)
		if got := spec.Work(made); (got == stored) != c.same {
			t.Errorf("with %s changed: got %s beside %s, want the same: %t", name, got, stored, c.same)
		}
	}
}

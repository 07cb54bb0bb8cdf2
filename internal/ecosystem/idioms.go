package ecosystem

// Idioms are how a language writes functions, tests and placeholders.
type Idioms struct{}

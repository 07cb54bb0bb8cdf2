package batch

import "example.com/mm/internal/config"

// Locator says where a spec's repositories are.
type Locator = config.Locator

// Package disk forwards to packages cache and space, until its callers import those.
package disk

import (
	"example.com/mm/internal/cache"
	"example.com/mm/internal/disk/space"
)

// The functions that callers still use.
var (
	Free, Full = space.Free, space.Full
	Trim, Size = cache.Trim, cache.Size
)

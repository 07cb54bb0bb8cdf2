// Package each has the one function on slices that the standard library lacks and mm often needs.
package each

// Map returns what to makes of each item. It is never nil, so its JSON is a list.
func Map[T, U any](items []T, to func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = to(item)
	}
	return mapped
}

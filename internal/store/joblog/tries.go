package joblog

import "slices"

// TryAtEnd returns the try that a log ends in.
func TryAtEnd(log []Entry) Try {
	for _, entry := range slices.Backward(log) {
		if entry.Try != nil {
			return *entry.Try
		}
	}
	return Try{}
}

// Kept returns the entries of the try that a log ends in, and so leaves out the work that was thrown away.
// They hold one conversation and one workspace's snapshots, with any that were inherited first.
func Kept(log []Entry) (own []Entry) {
	last, current := TryAtEnd(log).Number, 0
	for _, entry := range log {
		if entry.Try != nil {
			current = entry.Try.Number
		}
		if current == last {
			own = append(own, entry)
		}
	}
	return own
}

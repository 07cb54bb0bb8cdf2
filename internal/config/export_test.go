package config

// These are for the tests of a batch's spec, which need package batch and so stand outside this one.
var (
	ParseBatch = parseBatch
	Saved      = saved
	Refused    = refused
)

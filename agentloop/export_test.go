package agentloop

import "time"

// SetStall spares a test ten minutes of silence.
func SetStall(c *Config, stall time.Duration) { c.stall = stall }

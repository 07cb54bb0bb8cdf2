package queue

import "slices"

// Usage counts a job's requests to its model.
type Usage struct {
	Requests     int `json:"requests"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
}

// Plus returns the sum of two.
func (u Usage) Plus(more Usage) Usage {
	return Usage{u.Requests + more.Requests, u.InputTokens + more.InputTokens, u.OutputTokens + more.OutputTokens}
}

// Tokens returns those of input and output together.
func (u Usage) Tokens() int { return u.InputTokens + u.OutputTokens }

// ModelUsage is the part of a job's Usage that went to one model.
type ModelUsage struct {
	Model string `json:"model"`
	Usage
}

// AddUsage returns a copy of a list with more for one model.
func AddUsage(list []ModelUsage, more ModelUsage) []ModelUsage {
	list = slices.Clone(list)
	i := slices.IndexFunc(list, func(m ModelUsage) bool { return m.Model == more.Model })
	if i < 0 {
		return append(list, more)
	}
	list[i].Usage = list[i].Plus(more.Usage)
	return list
}

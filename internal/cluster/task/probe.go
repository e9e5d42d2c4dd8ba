package task

import "time"

// Sleep is the task of a probe job. It does no work but the queue's own.
var Sleep = Type[SleepIn, SleepOut]{Kind: "probe", Name: "sleep"}

// SleepIn asks for a sleep in steps, with a checkpoint after each but the last.
type SleepIn struct {
	Steps int           `json:"steps"`
	Step  time.Duration `json:"step"`
	// Echo, if set, is copied to a new blob, to try the store in both directions.
	Echo Blob `json:"echo,omitzero"`
}

// SleepOut says how far a sleep has got.
type SleepOut struct {
	Steps int  `json:"steps"`
	Echo  Blob `json:"echo,omitzero"`
}

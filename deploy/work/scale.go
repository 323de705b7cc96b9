package work

import (
	"time"

	"consolas/model"
)

// Scale is a rule by which a component's count follows its load.
type Scale struct {
	Component  string      `json:"component"`
	Bounds     model.Range `json:"bounds"`
	CPUPercent int         `json:"cpu_percent"`
	Replicas   model.Range `json:"replicas"`        // as the spec states them
	Count      int         `json:"count,omitempty"` // that scaling has put in their place, or 0
}

// Use is the CPU time that a copy's containers have used since they started.
type Use struct {
	CPU time.Duration
	At  time.Time // by its machine's clock
}

package components

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

var thresholdSettings = []Setting{
	{Name: "reject_threshold", Choices: []string{"abort", "never"}, Help: "Whether the first reject stops the job, or none does."},
	{Name: "limit", Help: "The number of rejects to allow."},
	{Name: "ramp", Help: "Further rejects to allow for each record so far: 0.01 is one in a hundred."},
}

// Threshold says how many rejects a component tolerates: Limit, and Ramp more for each record so far.
type Threshold struct {
	Never bool
	Limit int64
	Ramp  float64
}

// Threshold reads the settings that Descriptor.Rejects adds.
func (s *Settings) Threshold() Threshold {
	if !s.Descriptor.Rejects {
		return Threshold{}
	}
	if s.Has("reject_threshold") && (s.Has("limit") || s.Has("ramp")) {
		s.Faultf("reject_threshold", "give either reject_threshold, or limit and ramp")
	}
	return Threshold{s.Choice("reject_threshold") == "never", s.Int("limit", 0, 0), s.Fraction("ramp", 0)}
}

// KeepsRejects reports whether the job can outlive a reject. Rejected records
// are then written to a flow or the log, so batches must hold them whole.
func (b *Binding) KeepsRejects() bool { return b.Threshold != Threshold{} || b.hooked != nil }

// RejectNeed returns what rejecting a record needs of it.
func (b *Binding) RejectNeed(record *dml.Type) batch.Need {
	if !b.KeepsRejects() {
		return batch.Need{}
	}
	need := batch.NeedAll(record, batch.Spelling)
	need.Partition = true
	return need
}

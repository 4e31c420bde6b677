package components

import (
	"encoding/json"
	"fmt"
	"sync"
)

// Participant is something outside the file system, such as a database, whose
// changes commit with the job's files. It lasts from one checkpoint to the next.
//
// A commit prepares every participant and records their promises in the recovery
// file. The one that decides, if there is one, then commits, and that is the
// commit point. The others follow, and must be able to do so after a crash.
type Participant interface {
	// Prepare does all that can fail before the commit. The promise is nil if nothing has changed.
	Prepare() (*Promise, error)
	// Commit makes the changes. After an error, the promise's Recovery takes over.
	Commit() error
	// Close discards what is not committed, unless a promise needs it, and releases the rest.
	Close() error
}

// Promise is what the recovery file keeps of a prepared participant. It must hold no secret.
type Promise struct {
	// Kind names the Recovery.
	Kind string `json:"kind"`
	// Decides is set for changes that a crash would lose. See Participants.ClaimDecision.
	Decides bool `json:"decides,omitempty"`
	// Changes names what the commit changes, for m_rollback -d to say that it is left.
	Changes []string        `json:"changes,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Recovery settles a promise whose participant is gone. Graph returns the
// settings of the job's components, where secrets may be found, or nil if the
// command at hand has no graph.
type Recovery struct {
	// Committed is asked of a promise that decides. Its answer must be final.
	Committed func(p *Promise, graph func() []*Settings) (bool, error)
	// Finish does whatever is left of Commit. It can be repeated.
	Finish func(p *Promise, graph func() []*Settings) error
	// Discard removes what the journal was told had begun, if no commit has taken it. It can be repeated.
	Discard func(p *Promise) error
}

var recoveries = map[string]Recovery{}

// RegisterRecovery says how promises of a kind are settled. Call it from init,
// since any command that meets a stopped job may have to settle its commit.
func RegisterRecovery(kind string, r Recovery) { recoveries[kind] = r }

// Recovery returns the way to settle the promise.
func (p *Promise) Recovery() (Recovery, error) {
	r, known := recoveries[p.Kind]
	if !known {
		return r, fmt.Errorf("this build of Weir cannot finish a commit to %s", p.Kind)
	}
	return r, nil
}

// Participants are those of the next commit. The zero value has none.
type Participants struct {
	mu      sync.Mutex
	joined  []Participant
	byName  map[string]Participant
	decided bool
}

// Join returns the participant of a name, which create makes if it is new.
func (p *Participants) Join(name string, create func() Participant) Participant {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byName[name] == nil {
		if p.byName == nil {
			p.byName = map[string]Participant{}
		}
		p.byName[name] = create()
		p.joined = append(p.joined, p.byName[name])
	}
	return p.byName[name]
}

// ClaimDecision returns true to its first caller since the last checkpoint. Only
// that participant may make a promise that decides.
func (p *Participants) ClaimDecision() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := !p.decided
	p.decided = true
	return first
}

// Take returns the participants in the order in which they joined, and starts afresh.
func (p *Participants) Take() []Participant {
	p.mu.Lock()
	defer p.mu.Unlock()
	joined := p.joined
	p.joined, p.byName, p.decided = nil, nil, false
	return joined
}

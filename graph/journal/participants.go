package journal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/components"
)

// prepared holds the participants of the commit in hand. After a crash there are none.
type prepared map[*components.Promise]components.Participant

// promise prepares the participants, and returns their promises with the deciding one first.
func promise(participants []components.Participant) (promises []*components.Promise, live prepared, err error) {
	live = prepared{}
	for _, participant := range participants {
		switch p, err := participant.Prepare(); {
		case err != nil:
			return nil, nil, err
		case p == nil:
		case p.Decides:
			promises, live[p] = slices.Insert(promises, 0, p), participant
		default:
			promises, live[p] = append(promises, p), participant
		}
	}
	return promises, live, nil
}

// settle finishes the last commit or, if its deciding participant did not commit, takes it back.
func (j *Journal) settle(live prepared, last bool) error {
	promises := j.last().Promises
	if len(promises) == 0 {
		return j.publishOrRevert(last)
	}
	for _, p := range promises {
		var failure error
		if participant := live[p]; participant != nil {
			if failure = participant.Commit(); failure == nil {
				continue
			}
		}
		switch kept, err := j.keep(p); {
		case err != nil:
			return j.doubtful(errors.Join(failure, err))
		case !kept:
			return j.doubtful(cmp.Or(j.revert(), failure))
		}
	}
	// What a participant has committed cannot be taken back, so from here the only way is forward.
	return j.doubtful(j.publish(last))
}

// keep finishes a promise without its participant, unless it decides and did not commit.
func (j *Journal) keep(p *components.Promise) (kept bool, err error) {
	recovery, err := p.Recovery()
	if err != nil {
		return false, err
	}
	if p.Decides {
		if committed, err := recovery.Committed(p, j.graph); err != nil {
			return false, fmt.Errorf("cannot tell whether the job's commit was made: %w", err)
		} else if !committed {
			return false, nil
		}
	}
	return true, recovery.Finish(p, j.graph)
}

// Begun records something that a participant is making as it prepares. Unless
// a commit takes it, this run or a later one gives it to its Recovery's Discard.
func (j *Journal) Begun(p *components.Promise) error {
	if err := j.syncDirs(); err != nil {
		return err
	}
	return j.writeSynced(record{Kind: kindBegun, Begun: p})
}

func (j *Journal) discardBegun() error {
	if j.begun == nil {
		return nil
	}
	for _, p := range j.begun {
		recovery, err := p.Recovery()
		if err == nil {
			err = recovery.Discard(p)
		}
		if err != nil {
			return fmt.Errorf("%w\n  the job's next run, or m_rollback %s, tries again", err, j.path)
		}
	}
	// On a full disk a rollback must still work, and without the record the discarding is only repeated.
	_ = j.write(record{Kind: kindDiscarded})
	j.begun = nil
	return nil
}

// Irreversible names what the job's commits have changed that Undo leaves as it is.
func (j *Journal) Irreversible() []string {
	var names []string
	for _, c := range j.commits {
		for _, p := range c.Promises {
			names = append(names, p.Changes...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

package run

import (
	"errors"

	"github.com/weir/weir/components"
)

// commit makes a checkpoint of the staged files and the participants' changes.
func (j *job) commit(shared *components.Job, last bool) error {
	// Uploads come first, so that no database waits for them with its locks held.
	participants := append([]components.Participant{&uploads{job: j}}, shared.Participants.Take()...)
	err := j.journal.Commit(j.checkpointNote(), last, participants...)
	if closeErr := closeAll(participants); err != nil {
		return errors.Join(err, closeErr)
	} else if closeErr != nil {
		j.notef("warning: after the commit: %v", closeErr)
	}
	return nil
}

func closeAll(participants []components.Participant) (err error) {
	for _, p := range participants {
		err = errors.Join(err, p.Close())
	}
	return err
}

// graphSettings gives the recovery of a commit the secrets that the recovery file does not hold.
func (j *job) graphSettings() []*components.Settings {
	g, params, err := j.load()
	if err != nil {
		return nil // the run reports it, once the commit is settled
	}
	var all []*components.Settings
	for _, c := range g.Components {
		all = append(all, &components.Settings{Pos: c.Pos, Given: c.Settings, Loader: params, FS: j.FS})
	}
	return all
}

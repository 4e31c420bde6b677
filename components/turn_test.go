package components

import (
	"errors"
	"sync"
	"testing"

	"github.com/weir/weir/dml/batch"
)

func never() bool { return false }

func newTurn(workers int) *Turn { return (&Env{Job: &Job{Workers: workers}}).NewTurn() }

func TestTurnCountsInMorselOrder(t *testing.T) {
	const workers, first, rounds = 7, 100, 60
	turn := newTurn(workers)
	turn.Begin(first)
	var seen int64 // guarded only by the turn
	// Each round is one window, since the executor allows no more.
	for round := range rounds {
		var running sync.WaitGroup
		for i := range Window(workers) {
			w := &Worker{Morsel: int64(first + round*Window(workers) + i), Stopped: never}
			running.Go(func() {
				defer turn.Pass(w)
				// A third of the morsels have no batch, and pass without waiting.
				for left := w.Morsel % 3; left > 0; left-- {
					before, err := turn.Wait(w)
					if err != nil || before != seen || turn.Head() != w.Morsel {
						t.Errorf("morsel %d has its turn at %d, after %d records of %d: %v", w.Morsel, turn.Head(), before, seen, err)
					}
					seen += 5
					if counted, _ := turn.Count(w, &batch.Batch{Sel: batch.All(5), Last: left == 1}); counted != before {
						t.Errorf("counted %d records, not %d", counted, before)
					}
				}
			})
		}
		running.Wait()
	}
	if want := int64(5 * rounds * Window(workers)); turn.Total() != want {
		t.Errorf("the total is %d, not %d", turn.Total(), want)
	}
}

func TestTurnTotalsOnlyWhatHasPassedInOrder(t *testing.T) {
	turn, early, late := newTurn(2), &Worker{Stopped: never}, &Worker{Morsel: 1, Stopped: never}
	turn.Add(late, 10)
	turn.Pass(late)
	if before, _ := turn.Wait(early); before != 0 || turn.Total() != 0 {
		t.Errorf("a later morsel was counted: %d, %d", before, turn.Total())
	}
	turn.Add(early, 1)
	turn.Pass(early)
	turn.Pass(early)
	turn.Begin(50)
	if before, _ := turn.Wait(&Worker{Morsel: 50, Stopped: never}); before != 11 {
		t.Errorf("the next stage starts from %d", before)
	}
}

func TestTurnReleasesAStoppedMorsel(t *testing.T) {
	turn, asked, stopped := newTurn(2), make(chan bool), false
	result := make(chan error)
	go func() {
		_, err := turn.Wait(&Worker{Morsel: 1, Stopped: func() bool {
			was := stopped
			if stopped = true; !was {
				close(asked)
			}
			return was
		}})
		result <- err
	}()
	<-asked
	turn.Wake()
	if err := <-result; !errors.Is(err, ErrStopped) {
		t.Errorf("got %v", err)
	}
}

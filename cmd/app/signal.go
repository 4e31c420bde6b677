package app

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// stopOnSignal returns a context that ends at the first interrupt, so that a
// job can roll back. A second one ends the process, which is as safe as any kill.
func stopOnSignal(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals, done := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		select {
		case s := <-signals:
			cancel(fmt.Errorf("got the signal %q", s))
		case <-done:
			return
		}
		// A shell or scheduler may send one signal twice: to the process and to its group.
		time.Sleep(time.Second)
		signal.Stop(signals)
	}()
	return ctx, func() {
		close(done)
		signal.Stop(signals)
	}
}

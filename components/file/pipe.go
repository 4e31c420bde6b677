package file

import (
	"context"
	"io"
	"io/fs"

	"github.com/weir/weir/components"
	"github.com/weir/weir/mfs/vfs"
)

// Opening, reading or writing a pipe waits for another program, and the system
// has no way to interrupt all three. A job that is told to stop leaves the call
// behind, so the call must touch no buffer but its own.

// await returns a call's result, or an error as soon as ctx ends.
func await[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// pipeReader reads a pipe or a terminal until ctx ends.
type pipeReader struct {
	io.ReadCloser
	ctx    context.Context
	buffer [64 << 10]byte // what a pipe holds
}

func (r *pipeReader) Read(p []byte) (int, error) {
	room := min(len(p), len(r.buffer))
	n, err := await(r.ctx, func() (int, error) { return r.ReadCloser.Read(r.buffer[:room]) })
	return copy(p, r.buffer[:n]), err
}

// pipeWriter writes to a pipe until ctx ends.
type pipeWriter struct {
	vfs.File
	ctx    context.Context
	buffer []byte
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.buffer = append(w.buffer[:0], p...)
	return await(w.ctx, func() (int, error) { return w.File.Write(w.buffer) })
}

func isPipe(info fs.FileInfo, err error) bool {
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// create returns a file to write for each partition.
func (out *output) create(env *components.Env) (files []vfs.File, err error) {
	create := func() ([]vfs.File, error) { return env.Outputs.Create(out.location, out.mode) }
	if isPipe(env.FS.Stat(out.location.Path)) {
		files, err = await(env.Context, create)
	} else {
		files, err = create()
	}
	if err == nil && isPipe(files[0].Stat()) {
		files[0] = &pipeWriter{File: files[0], ctx: env.Context}
	}
	return files, err
}

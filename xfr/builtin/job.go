package builtin

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/dml/batch"
)

func jobFunctions() []*Function {
	information := recordOf("found", "size", "modified", "is_directory")
	return []*Function{
		define(`string this_component()`, "The name of the component that runs the transform, or an empty string outside a graph.",
			toText(func(r *row) string { return r.Host.Component() }), `this_component()`, `""`).volatile(),
		define(`string unique_identifier()`, "A new random UUID (version 4).", toText(uuid), `string_length(unique_identifier())`, `36`).volatile(),
		define(`int write_to_log(string type, string text)`, "Writes an event to the component's log, and gives 1.",
			toInt(func(r *row) int64 {
				r.Host.Log(r.text(0), r.text(1))
				return 1
			}), `write_to_log("note", "no rate")`, `1`).volatile(),
		define(`int write_to_log_file(string path, string text)`, "Appends the text and a newline to a file, and gives 1. The lines are in no promised order, and a rollback does not remove them.",
			toInt(writeToLogFile)).fallible().volatile(),
		define(`record file_information(string path)`, "A record of `found`, `size` in bytes, `modified` in seconds since 1970, and `is_directory`. All are 0 for a missing file.",
			toRecord(information, fileInformation), `file_information("no such file").found`, `0`).fallible().volatile(),
		define(`string[] directory_listing(string directory, string pattern = "*")`, "The sorted names in a directory that match a shell pattern.",
			each(textVector, directoryListing), `length_of(directory_listing(".", "*.nothing"))`, `0`).fallible().volatile(),
		define(`string read_file(string path)`, "The contents of a UTF-8 file.", toText(readFile), `is_error(read_file("no such file"))`, `1`).fallible().volatile(),
		define(`string file_realpath(string path)`, "The absolute path of a file that exists, with links followed.", toText(realPath), `file_realpath("/.")`, `"/"`).fallible().volatile(),
	}
}

func uuid(r *row) string {
	id := r.Arena.Room(16)[:16] // scratch space, which keep then reuses
	rand.Read(id)
	id[6], id[8] = id[6]&0x0F|0x40, id[8]&0x3F|0x80
	b := hex.AppendEncode(r.buf, id[:4])
	for _, part := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		b = hex.AppendEncode(append(b, '-'), part)
	}
	return r.keep(b)
}

func writeToLogFile(r *row) int64 {
	f, err := os.OpenFile(r.text(0), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if r.succeeded(err) {
		line := append(append(r.buf, r.text(1)...), '\n')
		r.buf = line[:0]
		_, err = f.Write(line)
		r.succeeded(errors.Join(err, f.Close()))
	}
	return 1
}

func fileInformation(r *row) {
	info, err := os.Stat(r.text(0))
	if errors.Is(err, fs.ErrNotExist) {
		r.setFields(0, 0, 0, 0)
	} else if r.succeeded(err) {
		r.setFields(1, info.Size(), info.ModTime().Unix(), truth(info.IsDir()))
	}
}

func directoryListing(r *row) batch.Vector {
	entries, err := os.ReadDir(r.text(0))
	r.succeeded(err)
	names := r.parts
	for _, entry := range entries {
		if matched, err := filepath.Match(r.text(1), entry.Name()); r.succeeded(err) && matched {
			names = append(names, r.validText(entry.Name()))
		}
	}
	return r.keepParts(names)
}

func readFile(r *row) string {
	f, err := os.Open(r.text(0))
	if !r.succeeded(err) {
		return ""
	}
	defer f.Close()
	contents, err := io.ReadAll(io.LimitReader(f, MaxText+1))
	r.succeeded(err)
	return r.validText(r.keepLimited(contents))
}

func realPath(r *row) string {
	path, err := filepath.Abs(r.text(0))
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	r.succeeded(err)
	return r.validText(path)
}

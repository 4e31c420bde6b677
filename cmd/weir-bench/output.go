package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// eachOutput opens each file under out/, except hidden ones.
func (f *folder) eachOutput(visit func(*os.File) error) error {
	return filepath.WalkDir(f.at("out"), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
			return nil
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return visit(file)
	})
}

// digest sums up the output's lines whatever their order and, where the job promises an order,
// the sequence of its key columns. Records with equal keys may still come in any order.
func (f *folder) digest() (string, error) {
	var lines, sum uint64
	sequence := xxhash.New()
	if f.job.parquet {
		if _, err := f.execute([]string{"sh", "-ec", `"$WEIR" m_dump out/result.parquet -json >out/result.jsonl`}, false); err != nil {
			return "", err
		}
		defer os.Remove(f.at("out/result.jsonl"))
	}
	err := f.eachOutput(func(file *os.File) error {
		if filepath.Ext(file.Name()) == ".parquet" {
			return nil
		}
		scanner := bufio.NewScanner(file)
		scanner.Buffer(make([]byte, 256<<10), 16<<20)
		for scanner.Scan() {
			lines++
			sum += xxhash.Sum64(scanner.Bytes())
			for _, column := range f.job.order {
				sequence.Write(nthColumn(scanner.Bytes(), column))
				sequence.WriteString("|")
			}
		}
		return scanner.Err()
	})
	text := fmt.Sprintf("%d lines, sum %016x", lines, sum)
	if f.job.order != nil {
		text += fmt.Sprintf(", order %016x", sequence.Sum64())
	}
	return text, err
}

func nthColumn(line []byte, n int) (column []byte) {
	for range n {
		column, line, _ = bytes.Cut(line, []byte("|"))
	}
	return column
}

// timeSyncedCopy copies the output and syncs the copy. Nothing that writes those bytes safely can be much faster.
func (f *folder) timeSyncedCopy() (seconds float64, err error) {
	start := time.Now()
	copied, err := os.Create(f.at("scratch/copy"))
	if err != nil {
		return 0, err
	}
	buffer := make([]byte, 1<<20)
	err = f.eachOutput(func(file *os.File) error {
		// The wrappers keep the kernel from sharing blocks between the files instead of writing them.
		_, err := io.CopyBuffer(struct{ io.Writer }{copied}, struct{ io.Reader }{file}, buffer)
		return err
	})
	err = cmp.Or(err, copied.Sync(), copied.Close())
	return time.Since(start).Seconds(), err
}

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// cost is what one run of a program took.
type cost struct {
	seconds                 float64
	peakBytes, privateBytes int64
}

// execute runs a program in the folder. Watching its private memory takes time from it.
func (f *folder) execute(args []string, watch bool) (c cost, err error) {
	var said bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = f.path, &said, &said
	cmd.Env = append(cmd.Environ(), f.env...)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for watch && len(done) == 0 {
		c.privateBytes = max(c.privateBytes, privateMemory(strconv.Itoa(cmd.Process.Pid)))
		time.Sleep(time.Millisecond)
	}
	if err := <-done; err != nil {
		return c, fmt.Errorf("%w: %s", err, abridge(said.Bytes()))
	}
	c.seconds, c.peakBytes = time.Since(start).Seconds(), peakMemory(cmd.ProcessState)
	return c, nil
}

// privateMemory is the anonymous memory that a process and its main thread's descendants hold now.
// It is 0 once the process has gone, and on a system with no /proc.
func privateMemory(pid string) (total int64) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	if _, rest, ok := strings.Cut(string(status), "RssAnon:"); ok {
		fmt.Sscan(rest, &total)
		total <<= 10
	}
	children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children")
	for child := range strings.FieldsSeq(string(children)) {
		total += privateMemory(child)
	}
	return total
}

// abridge puts a program's message on one line. It keeps both ends of a long one, because
// a compiler puts the cause first and Python puts it last.
func abridge(message []byte) string {
	const end = 240
	text := []rune(strings.Join(strings.Fields(string(message)), " "))
	if len(text) <= 2*end {
		return string(text)
	}
	return string(text[:end]) + " ... " + string(text[len(text)-end:])
}

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// byHand is the baseline for transforms: `weir-bench by-hand loop|global FILE` does a job on a file
// of payments as a Go programmer would write it in a few minutes, and prints the result.
func byHand(args []string) error {
	transforms := map[string]func([]byte, paymentRow) []byte{"loop": interestOverInstalments, "global": runningFloat()}
	if len(args) != 2 || transforms[args[0]] == nil {
		return errors.New("usage: weir-bench by-hand loop|global FILE")
	}
	transform := transforms[args[0]]
	in, err := os.Open(args[1])
	if err != nil {
		return err
	}
	defer in.Close()
	scanner, out := bufio.NewScanner(in), bufio.NewWriterSize(os.Stdout, 1<<16)
	scanner.Buffer(make([]byte, 1<<16), 1<<20)
	for line := 1; scanner.Scan(); line++ {
		p, err := parsePayment(scanner.Text())
		if err != nil {
			return fmt.Errorf("%s:%d: %w", args[1], line, err)
		}
		if _, err := out.Write(transform(out.AvailableBuffer(), p)); err != nil {
			return err
		}
	}
	return cmp.Or(scanner.Err(), out.Flush())
}

// paymentRow holds the fields that the transforms use; the others are not checked.
type paymentRow struct {
	id                              string
	cents, basisPoints, instalments int
}

func parsePayment(line string) (paymentRow, error) {
	var fields [9]string
	for i := range fields {
		fields[i], line, _ = strings.Cut(line, "|")
	}
	cents, badAmount := withoutPoint(fields[6])
	basisPoints, badRate := withoutPoint(fields[7])
	instalments, badCount := strconv.Atoi(fields[8])
	return paymentRow{fields[0], cents, basisPoints, instalments}, cmp.Or(badAmount, badRate, badCount)
}

func withoutPoint(text string) (int, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	return strconv.Atoi(whole + fraction)
}

// interestOverInstalments compounds the fee once for each instalment, rounding each time.
func interestOverInstalments(out []byte, p paymentRow) []byte {
	owed, half := p.cents, 5000
	if owed < 0 {
		half = -half
	}
	for range p.instalments {
		owed += (owed*p.basisPoints + half) / 10_000
	}
	out = append(append(out, p.id...), '|')
	return append(appendDecimal(out, owed, 2), '\n')
}

// runningFloat adds payments to a float, and starts a new batch whenever that passes 10,000.
func runningFloat() func([]byte, paymentRow) []byte {
	batch, held := 1, 0
	return func(out []byte, p paymentRow) []byte {
		if held+p.cents > 1_000_000 {
			batch, held = batch+1, 0
		}
		held += p.cents
		out = append(append(out, p.id...), '|')
		out = append(strconv.AppendInt(out, int64(batch), 10), '|')
		return append(appendDecimal(out, held, 2), '\n')
	}
}

package mfscmd

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

// modeChange maps a file's permissions, as chmod numbers them, to its new ones.
type modeChange func(old uint32, dir bool) uint32

var (
	classBits      = map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': 0o7777}
	permissionBits = map[rune]uint32{'r': 0o444, 'w': 0o222, 'x': 0o111, 'X': 0, 's': 0o6000, 't': 0o1000}
	specialBits    = map[fs.FileMode]uint32{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000}
)

func union(letters string, table map[rune]uint32) (all uint32, ok bool) {
	for _, letter := range letters {
		bits, known := table[letter]
		if !known {
			return 0, false
		}
		all |= bits
	}
	return all, true
}

// parseMode reads an octal mode, or clauses such as ug+rw,o=.
func parseMode(text string) (modeChange, error) {
	if bits, err := strconv.ParseUint(text, 8, 12); err == nil {
		return func(uint32, bool) uint32 { return uint32(bits) }, nil
	}
	change := modeChange(func(old uint32, _ bool) uint32 { return old })
	for clause := range strings.SplitSeq(text, ",") {
		at := strings.IndexAny(clause, "+-=")
		classes, knownClasses := union(clause[:max(at, 0)], classBits)
		permissions, knownPermissions := union(clause[at+1:], permissionBits)
		if at <= 0 || !knownClasses || !knownPermissions {
			return nil, usageError("%q is not a mode: write 640, or a class and a change, such as a+r or g+w,o=", text)
		}
		earlier := change
		change = func(old uint32, dir bool) uint32 {
			mode, bits := earlier(old, dir), permissions
			if strings.Contains(clause, "X") && (dir || mode&0o111 != 0) {
				bits |= 0o111
			}
			switch clause[at] {
			case '-':
				return mode &^ (bits & classes)
			case '=':
				mode &^= classes
			}
			return mode | bits&classes
		}
	}
	return change, nil
}

func (change modeChange) apply(old fs.FileMode) fs.FileMode {
	bits := uint32(old.Perm())
	for flag, bit := range specialBits {
		if old&flag != 0 {
			bits |= bit
		}
	}
	bits = change(bits, old.IsDir())
	mode := fs.FileMode(bits).Perm()
	for flag, bit := range specialBits {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

func (s shell) chmod(c *cli.Context) error {
	change, err := parseMode(c.Args().First())
	if err != nil {
		return err
	}
	return s.eachPresent(c.Args().Tail(), func(e entry) error { return s.changeMode(e, change, c.Bool("r")) })
}

func (s shell) changeMode(e entry, change modeChange, recursive bool) (all error) {
	// The contents go first, while the folder can still be entered.
	if recursive && e.isDir() {
		all = s.eachChild(e, func(child entry, _ string) error {
			if s.isLink(s.named(child)) {
				return nil
			}
			return s.changeMode(child, change, true)
		})
	}
	for _, path := range e.Files() {
		info, err := s.fs.Stat(path)
		if err == nil {
			err = s.fs.Chmod(path, change.apply(info.Mode()))
		}
		all = errors.Join(all, err)
	}
	return all
}

package table

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/weir/weir/components"
	"github.com/weir/weir/mfs/vfs"
)

const promiseKind = "database"

// commitsTable has a row for each transaction that a job has committed.
var commitsTable = tableName{"weir_commits"}

const createCommitsTable = "CREATE TABLE IF NOT EXISTS weir_commits (token CHAR(26) NOT NULL PRIMARY KEY, committed_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP)"

// receipt is what the recovery file keeps of a transaction.
type receipt struct {
	Address *address      `json:"address"`
	Token   string        `json:"token"`
	Staged  []stagedTable `json:"staged,omitempty"`
	// Redo is the path of the redo log, if the transaction does not decide.
	Redo string `json:"redo,omitempty"`
}

func init() {
	components.RegisterRecovery(promiseKind, components.Recovery{
		Committed: func(p *components.Promise, graph func() []*components.Settings) (committed bool, err error) {
			err = recoverWith(p, graph, func(r *receipt) error {
				if committed, err = r.committed(); committed || err != nil || r.Staged == nil {
					return err
				}
				return r.Address.with(context.Background(), false, r.dropStaged)
			})
			return committed, err
		},
		Finish: func(p *components.Promise, graph func() []*components.Settings) error {
			return recoverWith(p, graph, (*receipt).finish)
		},
	})
}

func recoverWith(p *components.Promise, graph func() []*components.Settings, work func(*receipt) error) error {
	var r receipt
	if err := json.Unmarshal(p.Data, &r); err != nil {
		return err
	}
	if r.Address == nil || r.Address.dialect() == nil {
		return errors.New("this build of Weir does not know the database")
	}
	settings := graph()
	r.Address.findPassword(settings)
	err := work(&r)
	if err != nil && len(settings) == 0 && r.Address.password == "" && r.Address.dialect().port() != "" {
		return fmt.Errorf("%w\n  the recovery file holds no password: if one is needed, set PGPASSWORD or MYSQL_PWD", err)
	}
	return err
}

// begin starts a transaction that holds the token. The database refuses it if the token is there.
func (r *receipt) begin(c conn, name string) error {
	d := r.Address.dialect()
	if err := execAll(c, d.transaction(name).begin...); err != nil {
		return fmt.Errorf("%s: %w", r.Address, err)
	}
	return c.exec("INSERT INTO "+commitsTable.quoted()+" (token) VALUES ("+d.placeholder(1)+")", text(r.Token))
}

// committed looks for the token, but first tries to insert it. That waits for the
// first transaction to end, whose COMMIT the server may still be working on.
func (r *receipt) committed() (found bool, err error) {
	d := r.Address.dialect()
	err = r.Address.with(context.Background(), false, func(c conn) error { return r.begin(c, rand.Text()) })
	if _, refused := d.refusal(err); !refused {
		return false, err
	}
	err = r.Address.with(context.Background(), false, func(c conn) error {
		found, err = finds(c, "SELECT 1 FROM "+commitsTable.quoted()+" WHERE token = "+d.placeholder(1), text(r.Token))
		return err
	})
	return found, err
}

// finish makes the transaction again if it was lost, and then does what follows its commit.
func (r *receipt) finish() (err error) {
	committed := r.Redo == ""
	if !committed {
		if committed, err = r.committed(); err != nil {
			return err
		}
	}
	return r.Address.with(context.Background(), false, func(c conn) error {
		if !committed {
			if err := r.replay(c); err != nil {
				return fmt.Errorf("repeating the job's transaction on %s: %w", r.Address, err)
			}
		}
		return r.complete(c)
	})
}

func (r *receipt) replay(c conn) error {
	f, err := os.Open(r.Redo)
	if err != nil {
		return err
	}
	defer f.Close()
	name := rand.Text()
	if err := r.begin(c, name); err != nil {
		return err
	}
	for decoder := gob.NewDecoder(f); ; {
		var steps []step
		if err := decoder.Decode(&steps); err == io.EOF {
			control := r.Address.dialect().transaction(name)
			return execAll(c, append(control.check, control.commit...)...)
		} else if err != nil {
			return err
		}
		if err := c.run(steps); err != nil {
			return err
		}
	}
}

// complete gives new tables their names, once the transaction has committed.
func (r *receipt) complete(c conn) error {
	for _, s := range r.Staged {
		if err := r.Address.dialect().(swapper).swap(c, s); err != nil {
			return fmt.Errorf("the new rows of %s are in %s, which cannot be renamed: %w", s.Table, s.Staged, err)
		}
	}
	if r.Redo != "" {
		_ = os.Remove(r.Redo) // it goes with the job's state in any case
	}
	return nil
}

func (r *receipt) dropStaged(c conn) error {
	for _, s := range r.Staged {
		if err := c.exec("DROP TABLE IF EXISTS " + s.Staged.quoted()); err != nil {
			return err
		}
	}
	return nil
}

// redoLog holds the steps that a transaction has made. A nil one keeps nothing.
type redoLog struct {
	path    string
	file    vfs.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
}

func newRedoLog(job *components.Job, token string) (*redoLog, error) {
	dir, err := job.StateDir()
	if err != nil {
		return nil, err
	}
	l := &redoLog{path: filepath.Join(dir, "redo-"+token)}
	if l.file, err = job.FS.Create(l.path); err != nil {
		return nil, err
	}
	l.buffer = bufio.NewWriterSize(l.file, fileBuffer)
	l.encoder = gob.NewEncoder(l.buffer)
	return l, nil
}

func (l *redoLog) add(steps []step) error {
	if l == nil {
		return nil
	}
	return l.encoder.Encode(steps)
}

func (l *redoLog) sync() error {
	if l == nil {
		return nil
	}
	return errors.Join(l.buffer.Flush(), l.file.Sync())
}

func (l *redoLog) close() error {
	if l == nil {
		return nil
	}
	return l.file.Close()
}

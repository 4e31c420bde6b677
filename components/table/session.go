package table

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/weir/weir/components"
)

// session is a job's transaction on one database, from a checkpoint to the next.
// Its components take turns on one connection, so they cannot wait for each other's locks.
type session struct {
	*address
	job *components.Job

	mu sync.Mutex
	// writers counts the components that write, and have started.
	writers int
	// loading counts the loaders that are running.
	loading int
	// reads, and then preparations, come before the other work of their phase.
	reads, preparations []task
	failure             error

	conn    conn
	receipt receipt
	decides bool
	redo    *redoLog
	changes []string
	// promised is set from the moment at which the commit may have happened.
	promised bool
}

type task struct {
	owner string
	run   func() error
}

func joinSession(env *components.Env, a *address) *session {
	return env.Participants.Join(a.identity(), func() components.Participant { return &session{address: a, job: env.Job} }).(*session)
}

// joinAsWriter is for Start. The preparation runs before any component writes rows in this phase.
func joinAsWriter(env *components.Env, a *address, preparation func(*session) error) *session {
	s := joinSession(env, a)
	s.writers, s.preparations = s.writers+1, append(s.preparations, task{env.Name, func() error { return preparation(s) }})
	return s
}

// do gives a component the session to itself, after the tasks that wait. Work may be nil.
func (s *session) do(component string, work func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tasks := slices.Concat(s.reads, s.preparations)
	s.reads, s.preparations = nil, nil
	if work != nil {
		tasks = append(tasks, task{component, work})
	}
	for _, t := range tasks {
		if s.failure != nil {
			break
		}
		if s.failure = t.run(); s.failure != nil && t.owner != component {
			s.failure = fmt.Errorf("%s, which comes first: %w", t.owner, s.failure)
		}
	}
	return s.failure
}

// connection returns the session's, which is in the transaction once that has begun.
func (s *session) connection() (_ conn, err error) {
	if s.conn == nil {
		s.conn, err = s.connect(s.job.Context, true)
	}
	return s.conn, err
}

func (s *session) begun() bool { return s.receipt.Token != "" }

// begin starts the transaction, if need be, and notes what it changes.
func (s *session) begin(change string) error {
	s.changes = append(s.changes, change+" in "+s.String())
	if s.begun() {
		return nil
	}
	c, err := s.connection()
	if err != nil {
		return err
	}
	s.receipt.Address, s.receipt.Token = s.address, rand.Text()
	if s.decides = s.job.Participants.ClaimDecision(); !s.decides {
		if s.redo, err = newRedoLog(s.job, s.receipt.Token); err != nil {
			return err
		}
		s.receipt.Redo = s.redo.path
	}
	if err := s.makeCommitsTable(c); err != nil {
		return err
	}
	return s.receipt.begin(c, s.receipt.Token)
}

func (s *session) makeCommitsTable(c conn) error {
	if s.dialect().transaction(s.receipt.Token).makesCommitsTable {
		return nil
	}
	if present, err := s.dialect().exists(c, commitsTable); present || err != nil {
		return err
	}
	err := c.exec(createCommitsTable)
	if err == nil {
		return nil
	}
	// Another job may have made it meanwhile.
	if present, _ := s.dialect().exists(c, commitsTable); present {
		return nil
	}
	return fmt.Errorf("cannot make the table %s, in which loads record their commits: %w", commitsTable, err)
}

// exec changes the database. An error ends the job.
func (s *session) exec(sql string, args ...value) error {
	if err := s.conn.exec(sql, args...); err != nil {
		return err
	}
	return s.redo.add([]step{{SQL: sql, Args: args}})
}

const savepoint = "SAVEPOINT weir"

// attempt makes all of some steps or, if the database refuses a row, none.
func (s *session) attempt(steps []step) (refusal string, err error) {
	const release = "RELEASE " + savepoint
	err = s.conn.run(slices.Concat([]step{{SQL: savepoint}}, steps, []step{{SQL: release}}))
	if err == nil {
		return "", s.redo.add(steps)
	}
	message, refused := s.dialect().refusal(err)
	if !refused {
		return "", err
	}
	if execAll(s.conn, "ROLLBACK TO "+savepoint, release) != nil {
		return "", fmt.Errorf("the database gave up the whole transaction: %w", err)
	}
	return cmp.Or(message, "the database refused the row"), nil
}

// current returns the name that a table has within the transaction.
func (s *session) current(table tableName) tableName {
	for _, staged := range s.receipt.Staged {
		if slices.Equal(staged.Table, table) {
			return staged.Staged
		}
	}
	return table
}

// open begins the transaction for a change to a table that must exist, and returns its current name.
func (s *session) open(table tableName) (tableName, error) {
	if err := s.begin("the table " + table.String()); err != nil {
		return nil, err
	}
	name := s.current(table)
	return name, cmp.Or(checkExists(s.address, s.conn, name), s.dialect().checkWritable(s.conn, name))
}

func checkExists(a *address, c conn, table tableName) error {
	if present, err := a.dialect().exists(c, table); present || err != nil {
		return err
	}
	return fmt.Errorf("%s has no table named %s", a, table)
}

func (s *session) empty(table tableName) error {
	name, err := s.open(table)
	if err != nil {
		return err
	}
	statement, err := s.dialect().empty(s.conn, name)
	if err != nil {
		return err
	}
	return s.exec(statement)
}

// create makes a table from the list of its columns.
func (s *session) create(table tableName, definition string, replaces bool) error {
	if err := s.begin("the table " + table.String()); err != nil {
		return err
	}
	present, err := s.dialect().exists(s.conn, s.current(table))
	if err != nil {
		return err
	} else if present && !replaces {
		return fmt.Errorf("the table %s already exists, and its mode is create", table)
	}
	if swaps, ok := s.dialect().(swapper); ok {
		if err := swaps.checkReplaceable(s.conn, table); err != nil {
			return err
		}
		return s.stage(table, definition, replaces)
	}
	if present {
		if err := s.exec("DROP TABLE " + table.quoted()); err != nil {
			return err
		}
	}
	return s.exec("CREATE TABLE " + table.quoted() + definition)
}

// stage makes a table under a name that every run of the job gives it, so that a rerun clears up after a kill.
func (s *session) stage(table tableName, definition string, replaces bool) error {
	dir, err := s.job.StateDir()
	if err != nil {
		return err
	}
	if !slices.Equal(s.current(table), table) {
		return fmt.Errorf("the table %s is made twice with no checkpoint in between", table)
	}
	host, _ := os.Hostname()
	sum, staged := sha256.Sum256(fmt.Append(nil, host, dir, table)), slices.Clone(table)
	staged[len(staged)-1] = fmt.Sprintf("weir_new_%x", sum[:10])
	s.receipt.Staged = append(s.receipt.Staged, stagedTable{table, staged, replaces})
	return s.with(s.job.Context, false, func(c conn) error {
		return execAll(c, "DROP TABLE IF EXISTS "+staged.quoted(), "CREATE TABLE "+staged.quoted()+definition)
	})
}

// Prepare implements components.Participant.
func (s *session) Prepare() (*components.Promise, error) {
	if !s.begun() {
		return nil, nil
	}
	err := execAll(s.conn, s.dialect().transaction(s.receipt.Token).check...)
	if d, ok := s.dialect().(deferrer); ok && err == nil {
		err = d.checkDeferred(s.conn)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	if err := s.redo.sync(); err != nil {
		return nil, err
	}
	data, err := json.Marshal(s.receipt)
	s.promised = true
	return &components.Promise{Kind: promiseKind, Decides: s.decides, Changes: s.changes, Data: data}, err
}

// Commit implements components.Participant.
func (s *session) Commit() error {
	s.conn.detach()
	err := execAll(s.conn, s.dialect().transaction(s.receipt.Token).commit...)
	if err == nil {
		err = s.receipt.complete(s.conn)
	}
	if err != nil {
		// The recovery would wait for a transaction that is still open.
		s.disconnect()
		return fmt.Errorf("committing to %s: %w", s, err)
	}
	return nil
}

func (s *session) disconnect() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

// Close implements components.Participant.
func (s *session) Close() error {
	s.disconnect()
	err := s.redo.close()
	if s.promised || s.receipt.Staged == nil {
		return err
	}
	return errors.Join(err, s.with(context.Background(), false, s.receipt.dropStaged))
}

package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/move/follow/feed"
	reader "github.com/relkey/relkey/internal/move/transfer/postgres"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

const (
	// reportEvery is how often the server is told what Redis has, and asked where it is.
	reportEvery = 500 * time.Millisecond
	// watchEvery is how often the catalog is compared with the shape.
	watchEvery = 2 * time.Second
	// restFactor keeps the watch of a large catalog from loading the server.
	restFactor = 10
	// silenceLimit is how long a server may send nothing before it counts as gone.
	silenceLimit = 90 * time.Second
)

// stream turns the messages of one connection into changes.
type stream struct {
	feed.Start
	source   *Source
	sink     feed.Sink
	shape    shape
	bindings map[uint32]*binding
	// reached is the end of the last transaction, or a later place with none between.
	reached pglogrepl.LSN
	open    bool
	// redefined is a place in the log that is after a change of columns or indexes, or 0.
	redefined atomic.Uint64
}

// Stream implements feed.Source.
func (s *Source) Stream(ctx context.Context, from feed.Start, sink feed.Sink) (err error) {
	st := &stream{Start: from, source: s, sink: sink, bindings: map[uint32]*binding{}}
	st.reached, err = pglogrepl.ParseLSN(from.Position)
	if err != nil || json.Unmarshal(from.Shape, &st.shape) != nil {
		return feed.Resync("the position is that of another kind of server")
	}
	conn, err := s.connect(ctx, false)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	if err := st.checkSlot(ctx, conn); err != nil {
		return err
	}
	if err := st.compare(ctx, conn); err != nil {
		return err
	}
	replication, err := s.connect(ctx, true)
	if err != nil {
		return err
	}
	defer hangUp(replication)
	err = st.start(ctx, replication)
	if err == nil {
		sink.Started()
		err = st.run(ctx, conn, replication)
	}
	if slices.Contains([]string{codeUndefined, codeUnusable}, code(err)) {
		return feed.Resync("the slot cannot be read: %v", err)
	}
	return err
}

// checkSlot makes sure that the slot still has all that comes after the position.
// The server would silently start later.
func (s *stream) checkSlot(ctx context.Context, conn *pgconn.PgConn) error {
	name := SlotName(s.ID)
	evict(ctx, conn, name)
	rows, err := query(ctx, conn, `SELECT wal_status, confirmed_flush_lsn > $2::pg_lsn FROM pg_replication_slots
		WHERE slot_name = $1 AND database = current_database()`, name, s.Position)
	switch {
	case err != nil:
		return err
	case len(rows) == 0 || rows[0][0] == "lost":
		return feed.Resync("the replication slot %s is lost", name)
	case rows[0][1] != "f":
		return feed.Resync("Redis is behind the replication slot %s, so it has lost writes", name)
	}
	return nil
}

func (s *stream) start(ctx context.Context, replication *pgconn.PgConn) error {
	system, err := identify(ctx, replication)
	if err != nil {
		return err
	} else if system != s.shape.System {
		return feed.Resync("the server is another, or has been restored or promoted")
	}
	name := SlotName(s.ID)
	return pglogrepl.StartReplication(ctx, replication, name, s.reached, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", "publication_names '" + name + "'"},
	})
}

// run reads messages. Reports go out beside it, so that the server hears them while Redis is slow.
func (s *stream) run(parent context.Context, conn, replication *pgconn.PgConn) error {
	ctx, cancel := context.WithCancelCause(parent)
	socket := replication.Conn()
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	helpers.Go(func() { cancel(every(ctx, reportEvery, func() error { return report(socket, s.sink.Stored()) })) })
	helpers.Go(func() { cancel(every(ctx, watchEvery, func() error { return s.compare(ctx, conn) })) })
	for {
		_ = socket.SetReadDeadline(time.Now().Add(silenceLimit)) // A socket that is closed fails the read too.
		message, err := replication.ReceiveMessage(context.Background())
		switch m := message.(type) {
		case *pgproto3.CopyData:
			err = s.receive(ctx, m.Data)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the server has ended the stream")
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
}

// every repeats do after a pause, which is longer if do was slow.
func every(ctx context.Context, pause time.Duration, do func() error) error {
	for rest := pause; wait.Sleep(ctx, rest) == nil; {
		began := time.Now()
		if err := do(); err != nil {
			return err
		}
		rest = min(max(pause, restFactor*time.Since(began)), restFactor*pause)
	}
	return ctx.Err()
}

// report sends a standby status update that asks for a reply. It writes to the
// socket itself, since the driver's connection is for one goroutine.
func report(socket net.Conn, position string) error {
	lsn, err := pglogrepl.ParseLSN(position)
	data := []byte{pglogrepl.StandbyStatusUpdateByteID}
	// What is written, flushed and applied, and the time, which is optional.
	for _, field := range []pglogrepl.LSN{lsn, lsn, lsn, 0} {
		data = binary.BigEndian.AppendUint64(data, uint64(field))
	}
	if err == nil {
		data, err = (&pgproto3.CopyData{Data: append(data, 1)}).Encode(nil)
	}
	if err == nil {
		_, err = socket.Write(data)
	}
	return err
}

// compare looks for DDL, and for a setting under which the stream would hold writers up.
func (s *stream) compare(ctx context.Context, conn *pgconn.PgConn) error {
	now, err := readRelations(ctx, conn, SlotName(s.ID), s.Filter.Selects)
	var problems feed.SetupError
	err = cmp.Or(err, checkSynchronous(ctx, conn, &problems))
	if err != nil {
		return err
	} else if problems.Err() != nil {
		// This may pass: tools for failover set a * while they have no standby.
		return errors.New(problems.Error())
	}
	changed, err := changes(s.shape.Tables, now)
	if !changed || s.redefined.Load() != 0 {
		return err
	}
	rows, err := query(ctx, conn, "SELECT pg_current_wal_flush_lsn()")
	if err != nil {
		return err
	}
	lsn, err := pglogrepl.ParseLSN(rows[0][0])
	s.redefined.Store(uint64(lsn))
	return err
}

func (s *stream) receive(ctx context.Context, data []byte) error {
	if len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil || s.open {
			return err
		}
		s.sink.Quiet(keepalive.ServerTime)
		// Passing this on lets the server free its log while the followed tables are idle.
		return s.commit(ctx, max(s.reached, keepalive.ServerWALEnd), time.Time{})
	}
	entry, err := pglogrepl.ParseXLogData(data[min(1, len(data)):])
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(entry.WALData)
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		s.open = true
	case *pglogrepl.CommitMessage:
		s.open = false
		return s.commit(ctx, m.TransactionEndLSN, m.CommitTime)
	case *pglogrepl.RelationMessage:
		return s.bind(ctx, m)
	case *pglogrepl.InsertMessage:
		return s.change(feed.Insert, m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		return s.change(feed.Update, m.RelationID, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return s.change(feed.Delete, m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		for i := 0; err == nil && i < len(m.RelationIDs); i++ {
			err = s.change(feed.Truncate, m.RelationIDs[i], nil, nil)
		}
	}
	return err
}

func (s *stream) commit(ctx context.Context, end pglogrepl.LSN, at time.Time) error {
	s.reached = end
	if err := s.sink.Commit(end.String(), at); err != nil {
		return err
	}
	if redefined := s.redefined.Load(); redefined != 0 && uint64(end) >= redefined {
		return s.redefine(ctx, nil)
	}
	return nil
}

// redefine ends the stream with the tables' present definitions. If a message that
// does not fit the copy has led here, it must fit those.
func (s *stream) redefine(ctx context.Context, cause *pglogrepl.RelationMessage) error {
	conn, err := s.source.connect(ctx, false)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	set := stage.NewSet()
	defer set.Close()
	set.Filter = s.Filter
	now := shape{System: s.shape.System}
	err = reader.Begin(ctx, conn, "")
	if err == nil {
		now.Tables, err = s.source.read(ctx, conn, SlotName(s.ID), set, nil)
	}
	if err == nil {
		_, err = changes(s.shape.Tables, now.Tables)
		err = cmp.Or(err, set.Narrow())
	}
	next := &feed.RedefinedError{Point: now.at(s.reached.String()), Tables: slices.Clone(s.Tables)}
	for i := 0; err == nil && i < len(now.Tables); i++ {
		r := &now.Tables[i]
		if cause != nil && cause.RelationID == r.OID && !r.describedBy(cause) {
			return feed.Resync("the columns of table %s have changed more than once", r.name())
		}
		t := &next.Tables[s.place(r)]
		t.Def, err = r.redefine(t.Def, set.Exact(r.name()).Def)
	}
	if err != nil {
		return fmt.Errorf("reading changed definitions: %w", err)
	}
	return next
}

func (s *stream) place(r *relation) int {
	return slices.IndexFunc(s.Tables, func(t feed.Table) bool { return t.Source == r.name() })
}

// Package postgres follows PostgreSQL through logical replication, with pgoutput.
package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/follow/feed"
	reader "github.com/relkey/relkey/internal/move/transfer/postgres"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Source is a database of a PostgreSQL server.
type Source struct {
	config *pgconn.Config
	name   string
}

// New returns the source at a postgres:// URL, which messages call name.
func New(url, name string) (*Source, error) {
	config, err := reader.Config(url)
	return &Source{config, name}, err
}

// Database implements feed.Source.
func (s *Source) Database() string { return cmp.Or(s.config.Database, s.config.User) }

// SlotName names both the slot and the publication.
func SlotName(id string) string { return "relkey_" + id }

func (s *Source) connect(ctx context.Context, replication bool) (*pgconn.PgConn, error) {
	config := s.config.Copy()
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "relkey follow")
	if replication {
		config.RuntimeParams["replication"] = "database"
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		line := strings.Join(strings.Fields(err.Error()), " ")
		if refused(err) {
			return nil, fault.New(fault.ErrInvalid, "%s", line)
		}
		return nil, errors.New(line)
	}
	// The stream formats values by the settings of its connection.
	if err := run(ctx, conn, reader.Settings(false)); err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

func hangUp(conn *pgconn.PgConn) { _ = conn.Close(context.Background()) }

// The server's error codes.
const (
	codeDenied     = "42501"
	codeNoDatabase = "3D000"
	codeUndefined  = "42704"
	codeUnusable   = "55000"
	classLogin     = "28"
)

func code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func refused(err error) bool {
	return code(err) == codeDenied || code(err) == codeNoDatabase || strings.HasPrefix(code(err), classLogin)
}

func run(ctx context.Context, conn *pgconn.PgConn, statements string) error {
	_, err := conn.Exec(ctx, statements).ReadAll()
	return err
}

// query returns a small result as text, with NULL as "".
func query(ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([][]string, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = append([]byte{}, arg...)
	}
	result := conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, field := range row {
			rows[i] = append(rows[i], string(field))
		}
	}
	return rows, result.Err
}

// Read implements feed.Source.
func (s *Source) Read(ctx context.Context, set *stage.Set) error {
	conn, err := s.connect(ctx, false)
	if err != nil {
		return stage.At(s.name, err)
	}
	defer hangUp(conn)
	err = reader.BeginLocked(ctx, conn, "", set.Filter)
	if err == nil {
		_, err = s.read(ctx, conn, "", set, ctx.Err)
	}
	return stage.At(s.name, err)
}

// Snapshot implements feed.Source.
func (s *Source) Snapshot(ctx context.Context, id string, set *stage.Set) (feed.Point, error) {
	conn, err := s.connect(ctx, false)
	if err != nil {
		return feed.Point{}, err
	}
	defer hangUp(conn)
	name := SlotName(id)
	// A slot can read only through a publication that is older than itself.
	if err := cmp.Or(dropSlot(ctx, conn, name), prepare(ctx, conn, name, set)); err != nil {
		return feed.Point{}, err
	}
	var now shape
	position, err := s.openSlot(ctx, conn, name, set.Filter, &now)
	if err == nil {
		now.Tables, err = s.read(ctx, conn, name, set, ctx.Err)
	}
	if err == nil && slices.ContainsFunc(now.Tables, func(r relation) bool { return r.Published == "" || !r.identified() }) {
		err = errors.New("a table changed while the snapshot was being prepared")
	}
	if refused(err) {
		err = fault.New(fault.ErrInvalid, "%v", err)
	}
	return now.at(position), err
}

func (s *shape) at(position string) feed.Point {
	text, _ := json.Marshal(s) // A shape holds nothing that JSON cannot.
	return feed.Point{Position: position, Shape: text}
}

func identify(ctx context.Context, replication *pgconn.PgConn) (string, error) {
	system, err := pglogrepl.IdentifySystem(ctx, replication)
	return fmt.Sprintf("%s/%d", system.SystemID, system.Timeline), err
}

// openSlot creates the slot, and begins a transaction on conn that sees what came before it.
func (s *Source) openSlot(ctx context.Context, conn *pgconn.PgConn, name string, filter stage.Filter, into *shape) (string, error) {
	replication, err := s.connect(ctx, true)
	if err != nil {
		return "", err
	}
	defer hangUp(replication)
	into.System, err = identify(ctx, replication)
	if err != nil {
		return "", err
	}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, replication, name, "pgoutput", pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "EXPORT_SNAPSHOT"})
	if err != nil {
		return "", err
	}
	return slot.ConsistentPoint, reader.BeginLocked(ctx, conn, slot.SnapshotName, filter)
}

// evict ends the connection of an earlier follower that still has the slot. The
// caller holds the lease, so that one can no longer write.
func evict(ctx context.Context, conn *pgconn.PgConn, name string) {
	// If it fails, so does the next use of the slot, with a better message.
	_, _ = query(ctx, conn, `SELECT pg_terminate_backend(active_pid), pg_sleep(0.1) FROM pg_replication_slots
		WHERE slot_name = $1 AND database = current_database() AND active`, name)
}

func dropSlot(ctx context.Context, conn *pgconn.PgConn, name string) error {
	evict(ctx, conn, name)
	_, err := query(ctx, conn, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()", name)
	return err
}

// Drop implements feed.Source.
func (s *Source) Drop(ctx context.Context, id string) error {
	conn, err := s.connect(ctx, false)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	if err := dropSlot(ctx, conn, SlotName(id)); err != nil {
		return err
	}
	statement := "DROP PUBLICATION IF EXISTS " + SlotName(id) + ";"
	err = run(ctx, conn, statement)
	if refused(err) {
		return &feed.SetupError{Problems: []feed.Problem{{What: "the slot is gone, but only its owner can drop the publication", Fix: statement}}}
	}
	return err
}

package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"testing"
)

// startBareDriver puts the bare command for one row behind database/sql, with no
// SQL at all. It shows what database/sql costs any driver.
func startBareDriver(t testing.TB, w workload) *peer {
	server := startRedis(t)
	p, b := server.peer("baredriver"), &bare{Client: server.rueidis()}
	p.loadUsers = func(users []user) error { return inChunks(users, b.load) }
	pool := sql.OpenDB(bareDriver{b})
	t.Cleanup(func() { _ = pool.Close() })
	pool.SetMaxIdleConns(maxCallers)
	byID := prepare(t, pool, "")
	p.add("sqlget", func(n int64, out *answer) error { return queryUser(byID, w.id(n), out) })
	return p
}

// bareDriver is a connector, a connection and a statement that reads a user by id.
type bareDriver struct{ redis *bare }

func (d bareDriver) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d bareDriver) Open(string) (driver.Conn, error)             { return d, nil }
func (d bareDriver) Driver() driver.Driver                        { return d }
func (d bareDriver) Prepare(string) (driver.Stmt, error)          { return d, nil }
func (bareDriver) Close() error                                   { return nil }
func (bareDriver) NumInput() int                                  { return 1 }
func (bareDriver) Begin() (driver.Tx, error)                      { return nil, errors.ErrUnsupported }
func (bareDriver) Exec([]driver.Value) (driver.Result, error)     { return nil, errors.ErrUnsupported }
func (bareDriver) Query([]driver.Value) (driver.Rows, error)      { return nil, errors.ErrUnsupported }

func (d bareDriver) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	id, _ := args[0].Value.(int64)
	fields, err := d.redis.Do(ctx, d.redis.read(itoa(id))).AsStrSlice()
	return &bareRows{fields}, err
}

type bareRows struct{ fields []string }

func (*bareRows) Columns() []string { return userFields }
func (*bareRows) Close() error      { return nil }

func (r *bareRows) Next(row []driver.Value) error {
	if r.fields == nil {
		return io.EOF
	}
	u, err := parseUser(r.fields)
	r.fields = nil
	row[0], row[1], row[2], row[3], row[4] = u.ID, u.Name, u.City, u.Logins, u.Seen
	return err
}

// Package mysql follows MySQL and MariaDB through the binary log, by GTID.
package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/follow/feed"
	reader "github.com/relkey/relkey/internal/move/transfer/mysql"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Source is a database of a MySQL or MariaDB server.
type Source struct {
	config    *driver.Config
	url, name string
}

// New returns the source at a mysql:// URL, which messages call name.
func New(url, name string) (*Source, error) {
	config, err := reader.Config(url)
	return &Source{config, url, name}, err
}

// Database implements feed.Source.
func (s *Source) Database() string { return s.config.DBName }

// Drop implements feed.Source. Following leaves nothing in the server.
func (*Source) Drop(context.Context, string) error { return nil }

// Read implements feed.Source.
func (s *Source) Read(ctx context.Context, set *stage.Set) error {
	return stage.At(s.name, reader.ReadServer(ctx, set, s.url, s.name, ctx.Err))
}

// session is a connection, with what its server has said about itself.
type session struct {
	*reader.Conn
	database  string
	variables map[string]string
}

const variablesQuery = `SHOW GLOBAL VARIABLES WHERE variable_name IN ('version', 'log_bin', 'binlog_format', 'binlog_row_image',
'binlog_row_metadata', 'binlog_row_value_options', 'gtid_mode', 'log_slave_updates', 'log_replica_updates',
'innodb_native_foreign_keys', 'lower_case_table_names')`

func (s *Source) connect(ctx context.Context) (*session, error) {
	conn, err := reader.Connect(ctx, s.config)
	if err != nil {
		return nil, classify(err)
	}
	c := &session{Conn: conn, database: s.config.DBName, variables: map[string]string{}}
	rows, err := c.query(ctx, variablesQuery)
	if err != nil {
		c.Close()
		return nil, err
	}
	for _, row := range rows {
		c.variables[row[0]] = row[1]
	}
	return c, nil
}

func (c *session) query(ctx context.Context, query string) ([][8]string, error) {
	return stage.QueryText(ctx, c.Conn.Conn, query)
}

func (c *session) mariadb() bool { return strings.Contains(c.variables["version"], "MariaDB") }

func (c *session) flavor() string {
	if c.mariadb() {
		return "mariadb"
	}
	return "mysql"
}

// cascades reports whether InnoDB runs foreign keys' actions, where the log does not see them.
func (c *session) cascades() bool { return c.variables["innodb_native_foreign_keys"] != "OFF" }

// The server's error numbers.
const (
	errDatabaseDenied = 1044
	errLoginDenied    = 1045
	errNoDatabase     = 1049
	errTableDenied    = 1142
	errColumnDenied   = 1143
	errRightDenied    = 1227
	errLogUnreadable  = 1236
)

func denied(err error) bool {
	refusal, ok := errors.AsType[*driver.MySQLError](err)
	return ok && slices.Contains([]uint16{errDatabaseDenied, errLoginDenied, errNoDatabase, errTableDenied, errColumnDenied, errRightDenied}, refusal.Number)
}

// classify makes a refusal final.
func classify(err error) error {
	if denied(err) {
		return fault.New(fault.ErrInvalid, "%v", err)
	}
	return err
}

// Snapshot implements feed.Source.
func (s *Source) Snapshot(ctx context.Context, _ string, set *stage.Set) (feed.Point, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return feed.Point{}, err
	}
	defer c.Close()
	var gtids string
	err = c.check(ctx, set)
	if err == nil {
		gtids, err = c.begin(ctx)
	}
	if err == nil {
		err = reader.ReadSnapshot(ctx, set, c.Conn.Conn, c.database, s.name, ctx.Err)
	}
	return feed.Point{Position: c.flavor() + ":" + gtids, Cascades: c.cascades()}, classify(err)
}

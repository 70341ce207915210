package main

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

const selectUser = "SELECT id, name, city, logins, seen FROM user "

// Text is binary, as Go's strings are in relkey. A book repeats its tags in its
// row, which saves the search a join.
var sqlTables = []string{
	`CREATE TABLE user (
		id BIGINT AUTO_INCREMENT PRIMARY KEY, name VARBINARY(40) NOT NULL UNIQUE, city VARBINARY(40) NOT NULL,
		logins BIGINT NOT NULL, seen DATETIME(6) NOT NULL, KEY (city), KEY (logins), KEY (seen))`,
	`CREATE TABLE book (id BIGINT PRIMARY KEY, title VARBINARY(80) NOT NULL, tags VARBINARY(80) NOT NULL)`,
	`CREATE TABLE book_tag (tag VARBINARY(40), book_id BIGINT, PRIMARY KEY (tag, book_id))`,
}

// selectTagged walks one tag in order, and stops at the last row that is needed.
const selectTagged = `SELECT STRAIGHT_JOIN book.id, book.title, book.tags FROM book_tag a
	JOIN book_tag b ON b.tag = ? AND b.book_id = a.book_id JOIN book ON book.id = a.book_id
	WHERE a.tag = ? ORDER BY a.book_id LIMIT 20`

// startSQL uses MariaDB with a connection for each caller. Each call is one
// prepared statement.
func startSQL(t testing.TB, w workload) *peer {
	db := startMariaDB(t)
	for _, table := range sqlTables {
		_, err := db.ExecContext(ctx, table)
		ok(t, err)
	}
	p := newPeer("mariadb")
	p.cpu, p.memory = mariaDBCPU(t, db), func() float64 { return 0 }
	p.loadShop = func() error { return addShop(p, db) }
	p.loadUsers = func(users []user) error { return loadSQLUsers(db, users) }
	p.loadBooks = func(books []book, _ []string) error { return loadSQLBooks(db, books) }

	byID, byName := prepare(t, db, selectUser+"WHERE id = ?"), prepare(t, db, selectUser+"WHERE name = ?")
	p.traceUsers(func(name string, out *answer) error { return queryUser(byName, name, out) })
	p.add("get", func(n int64, out *answer) error { return queryUser(byID, w.id(n), out) })
	p.add("cached", func(n int64, out *answer) error { return queryUser(byID, w.hotID(n), out) })
	p.add("unique", func(n int64, out *answer) error { return queryUser(byName, w.name(n), out) })

	top := prepare(t, db, selectUser+"ORDER BY logins DESC LIMIT 10")
	p.add("top10", func(_ int64, out *answer) error { return queryRows(top, scanUser, out) })

	login := prepare(t, db, "UPDATE user SET logins = logins + 1, seen = ? WHERE name = ?")
	p.add("login", func(n int64, _ *answer) error {
		_, err := login.ExecContext(ctx, moment(n), w.name(n))
		return err
	})
	insert := prepare(t, db, "INSERT INTO user (name, city, logins, seen) VALUES (?, ?, ?, ?)")
	p.add("insert", func(n int64, out *answer) error {
		u := newcomer(n)
		result, err := insert.ExecContext(ctx, u.Name, u.City, u.Logins, u.Seen)
		if err == nil {
			u.ID, err = result.LastInsertId()
		}
		note(out, u.ID)
		return err
	})
	tagged := prepare(t, db, selectTagged)
	for op, pair := range map[string]tagPair{"tags": overlapping, "tagbits": overlapping, "disjoint": disjoint} {
		p.add(op, func(n int64, out *answer) error {
			a, b := pair(n)
			return queryRows(tagged, scanBook, out, b, a)
		})
	}
	return p
}

func prepare(t testing.TB, db *sql.DB, query string) *sql.Stmt {
	stmt, err := db.PrepareContext(ctx, query)
	ok(t, err)
	return stmt
}

func queryUser(stmt *sql.Stmt, key any, out *answer) error {
	var u user
	err := stmt.QueryRowContext(ctx, key).Scan(&u.ID, &u.Name, &u.City, &u.Logins, &u.Seen)
	note(out, u)
	return err
}

func queryRows[T any](stmt *sql.Stmt, scan func(*sql.Rows, *T) error, out *answer, args ...any) error {
	rows, err := stmt.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	found := make([]T, 0, pageRows)
	for err == nil && rows.Next() {
		found = found[:len(found)+1]
		err = scan(rows, &found[len(found)-1])
	}
	note(out, found...)
	return errors.Join(err, rows.Err())
}

func scanUser(rows *sql.Rows, u *user) error {
	return rows.Scan(&u.ID, &u.Name, &u.City, &u.Logins, &u.Seen)
}

func scanBook(rows *sql.Rows, b *book) error {
	var tags string
	err := rows.Scan(&b.ID, &b.Title, &tags)
	b.Tags = strings.Split(tags, ",")
	return err
}

func loadSQLUsers(db *sql.DB, users []user) error {
	var lines bytes.Buffer
	for _, u := range users {
		fmt.Fprintf(&lines, "%d\t%s\t%s\t%d\t%s\n", u.ID, u.Name, u.City, u.Logins, u.Seen.Format(timeLayout))
	}
	return loadData(db, "user", &lines)
}

func loadSQLBooks(db *sql.DB, books []book) error {
	var rows, links bytes.Buffer
	for _, b := range books {
		fmt.Fprintf(&rows, "%d\t%s\t%s\n", b.ID, b.Title, strings.Join(b.Tags, ","))
		for _, tag := range b.Tags {
			fmt.Fprintf(&links, "%s\t%d\n", tag, b.ID)
		}
	}
	return errors.Join(loadData(db, "book", &rows), loadData(db, "book_tag", &links))
}

// loadData is MariaDB's bulk load, from lines of values between tabs.
func loadData(db *sql.DB, table string, lines io.Reader) error {
	mysql.RegisterReaderHandler(table, func() io.Reader { return lines })
	defer mysql.DeregisterReaderHandler(table)
	_, err := db.ExecContext(ctx, "LOAD DATA LOCAL INFILE 'Reader::"+table+"' INTO TABLE "+table)
	return err
}

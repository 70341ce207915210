// Package mysqlserver speaks MySQL's client protocol in front of a database. Each
// connection is one goroutine and one frontend.Session, which does all that concerns SQL.
// The server keeps no data, so several can serve one Redis.
//
// A connection logs in (login.go) and then sends commands (conn.go): text (query.go) or
// prepared statements (statement.go). Rows go out as the session gives them (result.go),
// behind the column definitions that MariaDB would send (column.go).
//
// The constants and the password scrambles come from go-mysql. Its server and packet
// packages are not used, since they bound no packet's size and make a system call for each row.
package mysqlserver

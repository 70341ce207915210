package mysqlserver

import (
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// fuzzed starts a server, and returns a check that it has not panicked and still serves.
func fuzzed(f *testing.F) (server *running, check func(*testing.T)) {
	var log logBuffer
	server = start(f, "mem:", "", Options{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))})
	return server, func(t *testing.T) {
		if log.String() != "" {
			t.Fatal(log.String())
		}
		server.client(t).expect("SELECT 'alive'", "alive")
	}
}

// hangUp waits until the server has read all that was sent.
func (c *client) hangUp() {
	c.post(mysql.COM_QUIT, "")
	_, _ = io.Copy(io.Discard, c.in)
}

func FuzzLogin(f *testing.F) {
	head := "\x00\x82\x28\x00" + strings.Repeat("\x00", 28)
	for _, seed := range []string{"", "\xff\xff", head, head + "root\x00\xfe\xff\xff\xff\xff\xff\xff\xff\xff", head + "root\x00\x01x"} {
		f.Add([]byte(seed))
	}
	server, check := fuzzed(f)
	f.Fuzz(func(t *testing.T, packet []byte) {
		c, _ := greeted(t, server.addr)
		_ = c.send(packet)
		if answer := c.finishLogin(); strings.HasPrefix(answer, "OK") {
			t.Errorf("logged in without the password: %s", answer)
		}
		check(t)
	})
}

func FuzzCommand(f *testing.F) {
	const id = "\x01\x00\x00\x00"
	for code := range byte(mysql.MYSQL_TYPE_BIT) {
		f.Add(mysql.COM_STMT_EXECUTE, []byte(execution(id, argument{code, 0, "\x0c" + strings.Repeat("\xff", 12)})))
	}
	for command := range mysql.COM_CLONE {
		f.Add(command, []byte(id))
	}
	f.Add(mysql.COM_QUERY, []byte("SELECT _binary'\x95\x5c'; SELECT '\x81"))
	server, check := fuzzed(f)
	f.Fuzz(func(t *testing.T, command byte, body []byte) {
		const gbk = 28
		c, _ := dial(t, server.addr, login{password: password, collation: gbk, capabilities: mysql.CLIENT_MULTI_STATEMENTS})
		c.prepare("SELECT ?")
		c.post(command, string(body))
		c.hangUp()
		check(t)
	})
}

package mysqlserver

import (
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/infile"
	"github.com/relkey/relkey/internal/sql/script"
)

// fuzzed starts a server, and returns a check that it has not panicked and still serves.
func fuzzed(f *testing.F) (server *running, check func(*testing.T)) {
	logger, log := logged(f, slog.LevelError)
	server = start(f, "mem:", "", Options{Log: logger})
	return server, func(t *testing.T) {
		if log() != "" {
			t.Fatal(log())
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
	for code := range mysql.MYSQL_TYPE_BIT {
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

// FuzzReaders needs no connection, and so tries far more inputs. Each reader must come to an end.
func FuzzReaders(f *testing.F) {
	f.Add("\x00\x01\x0c\x00\x0b\x00\xf6\x00\x04\xe8\x07\x02\x1d\x00\x031.5")
	f.Add("SELECT _binary'\x95\x5c', `\x81\x60` /* \x81 */; '\x81")
	f.Add(">\"a\"\"\",\\N\r\n>\x95\x5c")
	prepared, err := frontend.NewEngine(start(f, "mem:", "", Options{}).db).Session().Prepare(script.Text("SELECT ?, ?, ?"))
	if err != nil {
		f.Fatal(err)
	}
	gbk := charset.ClientByName("gbk")
	format := infile.Format{FieldEnd: ",", LineEnd: "\r\n", LineStart: ">", Quote: `"`, Escape: `\`, IsLead: gbk.LeadBytes()}
	f.Fuzz(func(t *testing.T, input string) {
		if _, who, err := parseLogin([]byte(input)); err == nil && !strings.Contains(input, who.user) {
			t.Errorf("the user %q is not in the packet", who.user)
		}
		args, err := (&statement{prepared: prepared}).arguments(&payload{rest: []byte(input)}, gbk)
		if err == nil && len(args) != prepared.Params() {
			t.Errorf("the arguments are %v", args)
		}
		text, lines := clientText{raw: input}, infile.NewReader(strings.NewReader(input), format)
		for range len(input) {
			_, _ = text.next(gbk, true)
			_, _ = lines.Next()
		}
		if _, err := lines.Next(); err == nil || text.raw != "" {
			t.Errorf("lines or statements are left: %v, %q", err, text.raw)
		}
	})
}

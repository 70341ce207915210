package mysqlserver

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	_ "github.com/go-sql-driver/mysql"

	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const password = "open sesame"

// running is a server of one test.
type running struct {
	*Server
	addr string
	db   *core.DB
	// stop starts to drain, and stopped is closed when that is done.
	stop    context.CancelFunc
	stopped chan struct{}
}

func start(t testing.TB, url, namespace string, o Options) *running {
	t.Helper()
	db, err := core.Open(t.Context(), url, core.Options{Namespace: namespace})
	if err != nil {
		t.Fatal(err)
	}
	o.User, o.Password = "root", password
	server, err := New(db, o)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &running{server, listener.Addr().String(), db, stop, make(chan struct{})}
	go func() {
		defer close(r.stopped)
		server.Serve(ctx, listener)
	}()
	t.Cleanup(func() {
		stop()
		<-r.stopped
		_ = db.Close()
	})
	return r
}

// pool connects with go-sql-driver.
func (r *running) pool(t testing.TB, rest string) *sql.DB {
	t.Helper()
	return servertest.Database{Driver: "mysql", DSN: "root:" + password + "@tcp(" + r.addr + ")/" + rest}.Open(t)
}

func (r *running) client(t testing.TB) *client {
	t.Helper()
	c, answer := dial(t, r.addr, login{password: password, database: r.databases.home.Name})
	if !strings.HasPrefix(answer, "OK") {
		t.Fatalf("login: %s", answer)
	}
	return c
}

type login struct {
	password, database, plugin string
	collation                  byte
	capabilities               uint32
}

// client sends packets as they are given, and puts the answers in words, so that
// those of two servers can be compared in full.
type client struct {
	t testing.TB
	*wire
	id       uint32
	password string
	// file is what it sends for LOAD DATA LOCAL.
	file string
	// loose leaves out what is MariaDB's own guess: the flags, lengths and origins of columns.
	loose bool
}

func greeted(t testing.TB, addr string) (c *client, greeting []byte) {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	_ = socket.SetReadDeadline(time.Now().Add(2 * time.Minute))
	c = &client{t: t, wire: newWire(socket)}
	greeting, err = c.read(maxPacket)
	if err != nil {
		t.Fatal(err)
	}
	return c, greeting
}

func dial(t testing.TB, addr string, l login) (c *client, answer string) {
	t.Helper()
	c, greeting := greeted(t, addr)
	if greeting[0] == mysql.ERR_HEADER {
		return c, errorText(greeting)
	}
	p := payload{rest: greeting}
	p.terminated()
	c.id, c.password = uint32(p.integer(4)), l.password
	scramble := slices.Clone(p.bytes(8))
	p.bytes(19)
	scramble = append(scramble, p.bytes(12)...)

	const usual = mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_SECURE_CONNECTION | mysql.CLIENT_PLUGIN_AUTH | mysql.CLIENT_LONG_PASSWORD |
		mysql.CLIENT_CONNECT_WITH_DB | mysql.CLIENT_TRANSACTIONS | mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_LONG_FLAG
	if l.plugin == "" {
		l.plugin = mysql.AUTH_NATIVE_PASSWORD
	}
	if l.collation == 0 {
		l.collation = 45
	}
	var proof []byte
	if prove := proofs[l.plugin]; prove != nil {
		proof = prove(scramble, []byte(l.password))
	}
	b := binary.LittleEndian.AppendUint32(nil, usual|l.capabilities)
	b = append(append(b, 0, 0, 0, 64, l.collation), make([]byte, 23)...)
	b = appendCounted(append(b, "root\x00"...), proof)
	_ = c.send(append(b, l.database+"\x00"+l.plugin+"\x00"...))
	return c, c.finishLogin()
}

func (c *client) finishLogin() string {
	for {
		switch packet := c.next(); {
		case packet == nil:
			return "closed"
		case packet[0] == mysql.EOF_HEADER:
			p := payload{rest: packet[1:]}
			prove := proofs[p.terminated()]
			_ = c.send(prove(p.bytes(scrambleSize), []byte(c.password)))
		case packet[0] != mysql.MORE_DATE_HEADER:
			text, _ := c.result(packet)
			return text
		}
	}
}

// next returns nil once the server has closed the connection.
func (c *client) next() []byte {
	packet, _ := c.read(maxPacket)
	return packet
}

func (c *client) post(command byte, body string) {
	c.sequence = 0
	_ = c.send(append([]byte{command}, body...))
}

func (c *client) command(command byte, body string) string {
	c.post(command, body)
	return c.answer()
}

func (c *client) query(text string) string { return c.command(mysql.COM_QUERY, text) }

func (c *client) answer() string {
	var all []string
	for more := true; more; {
		var text string
		text, more = c.result(c.next())
		all = append(all, text)
	}
	return strings.Join(all, "\n")
}

const comparedStatus = mysql.SERVER_STATUS_IN_TRANS | mysql.SERVER_STATUS_AUTOCOMMIT | mysql.SERVER_MORE_RESULTS_EXISTS |
	mysql.SERVER_STATUS_IN_TRANS_READONLY | mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED

func (c *client) result(first []byte) (text string, more bool) {
	switch {
	case first == nil:
		return "closed", false
	case first[0] == mysql.ERR_HEADER:
		return errorText(first), false
	case first[0] == mysql.LocalInFile_HEADER:
		for piece := range slices.Chunk([]byte(c.file), 1000) {
			_ = c.write(piece)
		}
		_ = c.send(nil)
		return c.result(c.next())
	case first[0] == mysql.OK_HEADER:
		affected, _, n := mysql.LengthEncodedInt(first[1:])
		id, _, m := mysql.LengthEncodedInt(first[1+n:])
		p := payload{rest: first[1+n+m:]}
		status := uint16(p.integer(2)) & comparedStatus
		text = fmt.Sprintf("OK affected=%d id=%d status=%#x warnings=%d %q %q", affected, id, status, p.integer(2), p.counted(), p.counted())
		return text, status&mysql.SERVER_MORE_RESULTS_EXISTS != 0
	}
	text = c.columns()
	for {
		switch row := c.next(); {
		case row == nil || row[0] == mysql.ERR_HEADER:
			last, _ := c.result(row)
			return text + last, false
		case row[0] == mysql.EOF_HEADER && len(row) == 5:
			status := binary.LittleEndian.Uint16(row[3:]) & comparedStatus
			return text + fmt.Sprintf("EOF status=%#x warnings=%d", status, row[1]), status&mysql.SERVER_MORE_RESULTS_EXISTS != 0
		default:
			text += fmt.Sprintf("row %q\n", row)
		}
	}
}

func (c *client) columns() (text string) {
	for packet := c.next(); packet != nil && packet[0] != mysql.EOF_HEADER; packet = c.next() {
		f, err := mysql.FieldData(packet).Parse()
		if err != nil {
			c.t.Errorf("column %q: %v", packet, err)
			return text
		}
		text += fmt.Sprintf("column %q type=%d charset=%d", f.Name, f.Type, f.Charset)
		if !c.loose {
			text += fmt.Sprintf(" length=%d flags=%#x decimals=%d from %s.%s.%s as %s",
				f.ColumnLength, f.Flag, f.Decimal, f.Schema, f.OrgTable, f.OrgName, f.Table)
		}
		text += "\n"
	}
	return text
}

// errorText has the message only of errors whose wording applications read.
func errorText(packet []byte) string {
	number := binary.LittleEndian.Uint16(packet[1:])
	text := fmt.Sprintf("ERROR %d %s", number, packet[4:9])
	if slices.Contains([]uint16{1007, 1008, 1046, 1049, 1062, 1146}, number) {
		text += " " + string(packet[9:])
	}
	return text
}

// prepare returns the statement's id, as commands have it, and the answer.
func (c *client) prepare(text string) (id, answer string) {
	c.post(mysql.COM_STMT_PREPARE, text)
	head := c.next()
	if head == nil || head[0] != mysql.OK_HEADER {
		answer, _ = c.result(head)
		return "", answer
	}
	p := payload{rest: head[5:]}
	columns, params := p.integer(2), p.integer(2)
	answer = fmt.Sprintf("%d columns, %d parameters\n", columns, params)
	if params > 0 {
		c.columns()
	}
	if columns > 0 {
		// With a parameter among them, their types are anybody's guess.
		if described := c.columns(); params == 0 {
			answer += described
		}
	}
	return string(head[1:5]), answer
}

// argument is a parameter's type and its bytes.
type argument struct {
	code, flags byte
	data        string
}

func execution(id string, args ...argument) string {
	body := id + "\x00\x01\x00\x00\x00"
	if len(args) == 0 {
		return body
	}
	nulls, types, values := make([]byte, (len(args)+7)/8), "", ""
	for i, arg := range args {
		if arg.code == mysql.MYSQL_TYPE_NULL {
			nulls[i/8] |= 1 << (i % 8)
		}
		types, values = types+string([]byte{arg.code, arg.flags}), values+arg.data
	}
	return body + string(nulls) + "\x01" + types + values
}

func (c *client) execute(text string, args ...argument) string {
	id, answer := c.prepare(text)
	if id == "" {
		return answer
	}
	defer c.post(mysql.COM_STMT_CLOSE, id)
	return answer + c.command(mysql.COM_STMT_EXECUTE, execution(id, args...))
}

// expect runs a statement, whose answer must hold the given text.
func (c *client) expect(statement, want string) {
	c.t.Helper()
	holds(c.t, statement, c.query(statement), want)
}

func holds(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: got\n%.2000s\nwant it to hold %s", what, got, want)
	}
}

// twins are connections to relkey and to MariaDB, in empty databases of the same name.
type twins struct {
	t              *testing.T
	ours, mariadb  *client
	database, addr string
}

func connectTwins(t *testing.T, l login) *twins {
	t.Helper()
	reference := servertest.MariaDB(t)
	address, _ := url.Parse(reference.URL)
	server := start(t, "mem:", "", Options{})
	server.client(t).expect("CREATE DATABASE "+reference.Name, "OK")
	w := &twins{t: t, database: reference.Name, addr: server.addr}
	l.database = reference.Name
	w.mariadb, _ = dial(t, address.Host, l)
	l.password = password
	w.ours, _ = dial(t, server.addr, l)
	return w
}

func (w *twins) loosely() { w.ours.loose, w.mariadb.loose = true, true }

// compare does the same on both, which must answer alike. It returns the answer.
func (w *twins) compare(what string, do func(*client) string) string {
	w.t.Helper()
	got, want := strings.Split(do(w.ours), "\n"), strings.Split(do(w.mariadb), "\n")
	for i := range max(len(got), len(want)) {
		ours, theirs := strings.Join(got[min(i, len(got)):min(i+1, len(got))], ""), strings.Join(want[min(i, len(want)):min(i+1, len(want))], "")
		if ours != theirs {
			w.t.Errorf("%.200q\n relkey: %.1500s\nMariaDB: %.1500s", what, ours, theirs)
		}
	}
	return strings.Join(want, "\n")
}

// run compares statements that must succeed.
func (w *twins) run(statements ...string) {
	w.t.Helper()
	for _, statement := range statements {
		if answer := w.compare(statement, func(c *client) string { return c.query(statement) }); strings.HasPrefix(answer, "ERROR") {
			w.t.Errorf("%.200q: %s", statement, answer)
		}
	}
}

// fail compares statements that must fail.
func (w *twins) fail(statements ...string) {
	w.t.Helper()
	for _, statement := range statements {
		holds(w.t, statement, w.compare(statement, func(c *client) string { return c.query(statement) }), "ERROR")
	}
}

func (w *twins) execute(statement string, args ...argument) {
	w.t.Helper()
	w.compare("prepared "+statement, func(c *client) string { return c.execute(statement, args...) })
}

// logged returns a logger, and a function that gives what it has written.
func logged(t testing.TB, level slog.Level) (*slog.Logger, func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: level})), func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

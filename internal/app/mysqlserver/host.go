package mysqlserver

import (
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
)

// host is the server as one connection's session sees it.
type host struct {
	*databases
	conn *conn
}

func (h host) Settings() map[string]value.Value { return h.conn.server.settings }

func (h host) Processes() []frontend.Process { return h.conn.server.processes() }

func (h host) Kill(id uint64, queryOnly bool) error { return h.conn.server.kill(id, queryOnly) }

// ClientFile asks the client to send a file. The server never opens one.
func (h host) ClientFile(name string) (io.ReadCloser, error) {
	c := h.conn
	if !c.can(mysql.CLIENT_LOCAL_FILES) {
		return nil, errNoLocalFiles
	}
	c.stopWatching()
	request := c.clientCharset().Append([]byte{mysql.LocalInFile_HEADER}, name)
	return &clientFile{wire: c.wire}, fatal(c.wire.send(request))
}

// clientFile reads the packets of a file, which end with an empty one.
type clientFile struct {
	wire   *wire
	unread []byte
	err    error
}

func (f *clientFile) Read(p []byte) (int, error) {
	if len(f.unread) == 0 && f.err == nil {
		f.unread, f.err = f.next()
	}
	if f.err != nil {
		return 0, f.err
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *clientFile) next() ([]byte, error) {
	packet, err := f.wire.readWithin(stallTimeout)
	if err == nil && len(packet) == 0 {
		return nil, io.EOF
	}
	return packet, fatal(err)
}

// Close reads the rest, since the client listens only after it has sent all.
func (f *clientFile) Close() error {
	_, err := io.Copy(io.Discard, f)
	return err
}

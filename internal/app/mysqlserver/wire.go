package mysqlserver

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	bufferSize = 16 << 10
	// stallTimeout is how long a client may leave a result unread, or a file half sent.
	stallTimeout = time.Minute
)

// wire cuts a connection's bytes into packets.
type wire struct {
	socket net.Conn
	in     *bufio.Reader
	out    *bufio.Writer
	// sequence numbers the packets of one command, in both directions.
	sequence byte
}

func newWire(socket net.Conn) *wire {
	return &wire{
		socket: socket,
		in:     bufio.NewReaderSize(socket, bufferSize),
		out:    bufio.NewWriterSize(impatientWriter{socket}, bufferSize),
	}
}

// read returns the next payload, joined from as many packets as it takes.
func (w *wire) read(limit int) ([]byte, error) {
	var payload []byte
	for {
		var header [4]byte
		if _, err := io.ReadFull(w.in, header[:]); err != nil {
			return nil, err
		}
		size := int(mysql.FixedLengthInt(header[:3]))
		if header[3] != w.sequence {
			return nil, errOutOfOrder
		}
		w.sequence++
		start := len(payload)
		if start+size > limit {
			return nil, errTooLarge
		}
		payload = slices.Grow(payload, size)[:start+size]
		if _, err := io.ReadFull(w.in, payload[start:]); err != nil {
			return nil, err
		}
		if size < mysql.MaxPayloadLen {
			return payload, nil
		}
	}
}

// readWithin returns the next payload of a client that has logged in, if it comes in time.
func (w *wire) readWithin(timeout time.Duration) ([]byte, error) {
	// These fail only on a closed socket, and then so does the read.
	_ = w.socket.SetReadDeadline(time.Now().Add(timeout))
	payload, err := w.read(maxPacket)
	_ = w.socket.SetReadDeadline(time.Time{})
	return payload, err
}

// write buffers a payload. After a failure, every later write and flush fails too.
func (w *wire) write(payload []byte) error {
	for {
		size := min(len(payload), mysql.MaxPayloadLen)
		header := append(w.out.AvailableBuffer(), byte(size), byte(size>>8), byte(size>>16), w.sequence)
		w.sequence++
		_, _ = w.out.Write(header) // The next write reports a failure.
		if _, err := w.out.Write(payload[:size]); err != nil || size < mysql.MaxPayloadLen {
			return err
		}
		payload = payload[size:]
	}
}

func (w *wire) flush() error { return w.out.Flush() }

// send writes a payload that the client has to answer.
func (w *wire) send(payload []byte) error {
	if err := w.write(payload); err != nil {
		return err
	}
	return w.flush()
}

// encrypted returns the wire that goes on under TLS.
func (w *wire) encrypted(config *tls.Config) *wire {
	secure := newWire(tls.Server(bufferedConn{w.socket, w.in}, config))
	secure.sequence = w.sequence
	return secure
}

// bufferedConn reads through a buffer that may already hold the start of the TLS handshake.
type bufferedConn struct {
	net.Conn
	in *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.in.Read(p) }

// impatientWriter gives up on a client that has stopped reading.
type impatientWriter struct{ socket net.Conn }

func (w impatientWriter) Write(p []byte) (int, error) {
	if err := w.socket.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return w.socket.Write(p)
}

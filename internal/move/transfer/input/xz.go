package input

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

func newXZ(r *bufio.Reader) (io.Reader, error) {
	parts := &xzParts{in: r}
	parts.next = parts.stream
	return xz.NewReader(bufio.NewReader(parts))
}

// xzParts hands on an xz file, and follows its structure as it does. The library allocates
// whatever dictionary a block asks for, and takes a file that is cut between two blocks for a whole one.
type xzParts struct {
	in     *bufio.Reader
	offset int64
	// left is what remains of the present part, and next returns the size of the one after it.
	left int
	next func() (int, error)
	// checkSize is that of the checksum after each block of the stream.
	checkSize int
	// numbers counts those that the stream's index holds.
	numbers int
}

func (x *xzParts) Read(p []byte) (n int, err error) {
	if x.left == 0 {
		x.left, err = x.next()
		if err != nil {
			return 0, err
		}
	}
	n, err = x.in.Read(p[:min(len(p), x.left)])
	x.left -= n
	x.offset += int64(n)
	return n, unexpected(err)
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (x *xzParts) peek(size int) ([]byte, error) {
	head, err := x.in.Peek(size)
	return head, unexpected(err)
}

// lastByte returns the size of one more byte with its padding to a multiple of four.
func (x *xzParts) lastByte() int { return int(4 - x.offset%4) }

// stream is the only place where the file may end.
func (x *xzParts) stream() (int, error) {
	const padding, header = 4, 12
	first, err := x.in.Peek(1)
	if err != nil {
		return 0, err
	}
	if first[0] == 0 {
		return padding, nil
	}
	head, err := x.peek(header)
	if err != nil {
		return 0, err
	}
	x.checkSize, x.numbers, x.next = 0, 1, x.block
	if kind := head[7] & 0x0F; kind > 0 {
		x.checkSize = 4 << ((kind - 1) / 3)
	}
	return header, nil
}

func (x *xzParts) block() (int, error) {
	const checksum = 4
	first, err := x.peek(1)
	if err != nil {
		return 0, err
	}
	if first[0] == 0 {
		x.next = x.index
		return 1, nil
	}
	head, err := x.peek((int(first[0]) + 1) * 4)
	if err != nil {
		return 0, err
	}
	if xzWindow(head[:len(head)-checksum]) > maxWindow {
		return 0, errWindow
	}
	x.numbers += 2
	x.next = x.chunk
	return len(head), nil
}

// xzWindow returns the dictionary size that a block's header asks for.
func xzWindow(header []byte) int64 {
	// The last filter is LZMA2, with one byte of properties.
	at := bytes.LastIndex(header, []byte{0x21, 0x01})
	if at < 0 || at+2 >= len(header) {
		return 0
	}
	size, _ := lzma.DecodeDictCap(header[at+2]) // The library reports an invalid one.
	return size
}

// chunk is one of LZMA2. Its header has its length, less one.
func (x *xzParts) chunk() (int, error) {
	const packed, withProperties = 0x80, 0xC0
	// A stream's index and footer are longer than this.
	head, err := x.peek(5)
	switch {
	case err != nil:
		return 0, err
	case head[0] == 0:
		x.next = x.block
		return x.lastByte() + x.checkSize, nil
	case head[0] < packed:
		return 3 + int(binary.BigEndian.Uint16(head[1:])) + 1, nil
	case head[0] < withProperties:
		return 5 + int(binary.BigEndian.Uint16(head[3:])) + 1, nil
	}
	return 6 + int(binary.BigEndian.Uint16(head[3:])) + 1, nil
}

// index passes its numbers a byte at a time, and with the last the stream's footer.
func (x *xzParts) index() (int, error) {
	const more, checksum, footer = 0x80, 4, 12
	first, err := x.peek(1)
	if err != nil {
		return 0, err
	}
	if first[0] < more {
		x.numbers--
	}
	if x.numbers > 0 {
		return 1, nil
	}
	x.next = x.stream
	return x.lastByte() + checksum + footer, nil
}

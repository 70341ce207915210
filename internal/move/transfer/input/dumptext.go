package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/relkey/relkey/internal/base/fault"
)

var (
	setNames = regexp.MustCompile(`(?im)^(?:/\*!\d+ )?SET NAMES '?(\w+)`)
	// setClient matches the lines around a definition, which the dump tools write in UTF-8.
	setClient = regexp.MustCompile(`(?i)^(?:/\*!\d+ )?SET character_set_client\s*=\s*(utf8)?`)
	// doubleByte gives the encodings of MySQL's character sets that must be converted
	// before statements are split: a character's second byte may look like a
	// backslash, and a short text may pass for UTF-8.
	doubleByte = map[string]string{
		"gbk": "gbk", "gb2312": "gbk", "gb18030": "gb18030", "big5": "big5", "euckr": "euc-kr",
		"sjis": "shift_jis", "cp932": "shift_jis", "ujis": "euc-jp", "eucjpms": "euc-jp",
	}
)

// declaredEncoding returns the double-byte encoding that a MySQL dump names, or "".
func declaredEncoding(head []byte) string {
	if found := setNames.FindSubmatch(head); found != nil {
		return doubleByte[strings.ToLower(string(found[1]))]
	}
	return ""
}

// dumpText converts a MySQL dump line by line, since only its rows are in the
// encoding that it was asked for.
type dumpText struct {
	raw     *bufio.Reader
	decoder strict
	// certain says that the user has named the encoding or a line has proved it.
	// Until then, the file may have been converted to UTF-8 since it was written.
	certain      bool
	inDefinition bool
	line         int
	pending      []byte
	err          error
}

// longestLine is above the limit on a statement.
const longestLine = 1 << 29

func newDumpText(raw *bufio.Reader, from encoding.Encoding, name string, certain bool) *bufio.Reader {
	return bufio.NewReaderSize(&dumpText{raw: raw, decoder: strict{Transformer: from.NewDecoder(), name: name}, certain: certain}, headSize)
}

func (d *dumpText) Read(p []byte) (n int, err error) {
	for n < len(p) && (len(d.pending) > 0 || d.err == nil) {
		if len(d.pending) == 0 {
			d.pending, d.err = d.next()
		}
		copied := copy(p[n:], d.pending)
		n, d.pending = n+copied, d.pending[copied:]
	}
	if n == 0 {
		return 0, d.err
	}
	return n, nil
}

func (d *dumpText) next() ([]byte, error) {
	var line []byte
	end := bufio.ErrBufferFull
	for d.line++; errors.Is(end, bufio.ErrBufferFull); {
		var part []byte
		part, end = d.raw.ReadSlice('\n')
		if line = append(line, part...); len(line) > longestLine {
			return nil, fault.New(fault.ErrLimit, "line %d is longer than %d MB", d.line, longestLine>>20)
		}
	}
	if end != nil && !errors.Is(end, io.EOF) {
		return nil, end
	}
	if found := setClient.FindSubmatch(line[:min(len(line), 80)]); found != nil {
		d.inDefinition = found[1] != nil
	}
	valid := utf8.Valid(line)
	// Double-byte text passes for UTF-8 as characters of two bytes, and CJK has three.
	if valid && (d.inDefinition || !d.certain && bytes.ContainsFunc(line, func(r rune) bool { return utf8.RuneLen(r) > 2 })) {
		return line, end
	}
	d.decoder.line = d.line
	text, _, err := transform.Bytes(&d.decoder, line)
	switch {
	case err != nil && (d.inDefinition || bytes.HasPrefix(line, []byte("-- "))):
		return line, end
	case err != nil:
		return nil, fmt.Errorf("%w (binary columns need a dump made with --hex-blob)", err)
	}
	d.certain = d.certain || !valid
	return text, end
}

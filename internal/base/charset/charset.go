// Package charset turns the bytes of a file into UTF-8. The encoding comes from a
// byte-order mark or from a name that a user or a dump gives. It is never guessed.
package charset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/relkey/relkey/internal/base/fault"
)

// Charset is an encoding under the name that it was given. The zero value stands
// for none given, which reads as UTF-8.
type Charset struct {
	Name string
	// Encoding is nil for UTF-8, which passes byte for byte: a dump's strings may hold binary data.
	Encoding encoding.Encoding
}

// aliases are the names in MySQL, PostgreSQL and common use that the standard indexes lack.
var aliases = map[string]string{
	"utf8mb3": "utf-8", "utf8mb4": "utf-8", "utf-8-sig": "utf-8", "utf16": "utf-16",
	"cp932": "shift_jis", "ujis": "euc-jp", "eucjpms": "euc-jp", "euc_jp": "euc-jp",
	"cp936": "gbk", "euc_cn": "gbk", "cp950": "big5",
	"cp949": "euc-kr", "euckr": "euc-kr", "euc_kr": "euc-kr", "uhc": "euc-kr",
	"latin-1": "latin1", "latin7": "iso-8859-13", "latin9": "iso-8859-15", "tis620": "tis-620",
	"koi8r": "koi8-r", "koi8u": "koi8-u", "macroman": "macintosh", "mac-roman": "macintosh",
}

// postgresPrefixes rewrites PostgreSQL's WIN1252 and ISO_8859_5.
var postgresPrefixes = strings.NewReplacer("win1", "windows-1", "win874", "windows-874", "iso_8859_", "iso-8859-")

// Lookup returns the character set of that name.
func Lookup(name string) (Charset, error) {
	label := postgresPrefixes.Replace(strings.ToLower(strings.TrimSpace(name)))
	if alias, ok := aliases[label]; ok {
		label = alias
	}
	found, err := htmlindex.Get(label)
	if err != nil {
		found, err = ianaindex.IANA.Encoding(label)
	}
	switch {
	case err != nil || found == nil || found == encoding.Replacement:
		return Charset{}, fault.New(fault.ErrInvalid,
			"unknown encoding %q; try utf-8, utf-16, windows-1252, gbk, big5, shift_jis or euc-kr", name)
	case found == unicode.UTF8:
		return Charset{Name: name}, nil
	}
	return Charset{name, found}, nil
}

const longestMark = 4

// marks lists the byte-order marks. UTF-32's come first, since one begins like UTF-16's.
var marks = []struct {
	bytes   string
	charset Charset
}{
	{"\xff\xfe\x00\x00", Charset{"UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}},
	{"\x00\x00\xfe\xff", Charset{"UTF-32", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}},
	{"\xff\xfe", Charset{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}},
	{"\xfe\xff", Charset{"UTF-16", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}},
	{"\xef\xbb\xbf", Charset{Name: "UTF-8"}},
}

// Decode returns a file's text as UTF-8 without a byte-order mark, and the character
// set that it was read in: that of the mark, or else the given one.
func Decode(raw *bufio.Reader, given Charset) (io.Reader, Charset, error) {
	head, err := raw.Peek(longestMark)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, given, err
	}
	for _, mark := range marks {
		if bytes.HasPrefix(head, []byte(mark.bytes)) {
			_, err := raw.Discard(len(mark.bytes))
			return mark.charset.Reader(raw, 1), mark.charset, err
		}
	}
	if given.Name == "" && bytes.Count(head, []byte{0}) > 0 {
		return nil, given, fault.New(fault.ErrInvalid, "this is binary data, or UTF-16 without a byte-order mark; "+
			"save it as UTF-8, or give --encoding utf-16le or utf-16be")
	}
	return given.Reader(raw, 1), given, nil
}

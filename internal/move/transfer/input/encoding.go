package input

import (
	"bufio"
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/relkey/relkey/internal/base/fault"
)

const utf8Mark = "\xef\xbb\xbf"

// aliases are names in common use that the standard indexes lack.
var aliases = map[string]string{
	"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "latin-1": "latin1",
	"utf16": "utf-16", "utf8mb4": "utf-8", "utf-8-sig": "utf-8", "macroman": "macintosh", "mac-roman": "macintosh",
}

// Encoding returns the encoding of that name, or nil for UTF-8.
func Encoding(name string) (encoding.Encoding, error) {
	label := strings.ToLower(strings.TrimSpace(name))
	if alias, ok := aliases[label]; ok {
		label = alias
	}
	found, err := htmlindex.Get(label)
	if err != nil {
		found, err = ianaindex.IANA.Encoding(label)
	}
	switch {
	case err != nil || found == nil || found == encoding.Replacement:
		return nil, fault.New(fault.ErrInvalid, "unknown encoding %q; try utf-8, utf-16, windows-1252, gbk, big5, shift_jis or euc-kr", name)
	case found == unicode.UTF8:
		return nil, nil //nolint:nilnil // nil is the encoding that needs no decoder
	}
	return found, nil
}

// decode returns the text of raw as UTF-8. A byte-order mark wins over the name.
func decode(raw *bufio.Reader, head []byte, name string) (text *bufio.Reader, decoded bool, err error) {
	if bytes.HasPrefix(head, []byte(utf8Mark)) {
		_, err := raw.Discard(len(utf8Mark))
		return raw, false, err
	}
	found := wideEncoding(head)
	if found != nil {
		name = "UTF-16 or UTF-32"
	} else if name != "" {
		if found, err = Encoding(name); err != nil {
			return nil, false, err
		}
	}
	if found == nil {
		return raw, false, nil
	}
	return bufio.NewReaderSize(Convert(raw, found, name, 1), headSize), true, nil
}

// wideEncoding recognises UTF-16 and UTF-32 by their mark, and UTF-16 also by
// the zero bytes that ASCII has on one side.
func wideEncoding(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	head = head[:min(len(head), 200)]
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch many := max(len(head)/8, 2); {
	case zeros[1] >= many && zeros[0]*8 < zeros[1]:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case zeros[0] >= many && zeros[1]*8 < zeros[0]:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

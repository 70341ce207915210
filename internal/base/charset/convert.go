package charset

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/transform"

	"github.com/relkey/relkey/internal/base/fault"
)

// Reader reads raw, which starts at the given line, as UTF-8. Bytes that are
// not valid in the encoding are an error that has their line and its name.
func (c Charset) Reader(raw io.Reader, line int) io.Reader {
	if c.Encoding == nil {
		return raw
	}
	return transform.NewReader(raw, &strict{Transformer: c.Encoding.NewDecoder(), name: c.Name, line: line})
}

// SingleByte reports whether each character is one byte.
func (c Charset) SingleByte() bool {
	_, single := c.Encoding.(*charmap.Charmap)
	return single
}

// LeadBytes returns a test for the first byte of a character whose second may look like
// a backslash or a backquote, or nil if the character set has no such characters.
func (c Charset) LeadBytes() func(byte) bool {
	switch c.Encoding {
	case simplifiedchinese.GBK, simplifiedchinese.GB18030, traditionalchinese.Big5:
		return func(b byte) bool { return b >= 0x81 }
	case japanese.ShiftJIS:
		// The bytes in between are half-width katakana.
		return func(b byte) bool { return b >= 0x81 && b <= 0x9f || b >= 0xe0 }
	}
	return nil
}

// strict fails where a decoder would put U+FFFD in place of what it cannot read.
type strict struct {
	transform.Transformer
	name string
	line int
}

var (
	replacement = []byte("\uFFFD")
	// ownReplacements is how UTF-16, UTF-32 and GB 18030 write a U+FFFD that the text really has.
	ownReplacements = [][]byte{{0xfd, 0xff}, {0xff, 0xfd}, {0x84, 0x31, 0xa4, 0x37}}
)

func (s *strict) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	text := dst[:written]
	if added := bytes.Count(text, replacement); added > 0 {
		for _, own := range ownReplacements {
			added -= bytes.Count(src[:read], own)
		}
		if added > 0 {
			before, _, _ := bytes.Cut(text, replacement)
			return len(before), read, fault.New(fault.ErrInvalid,
				"line %d is not valid %s text; is the file truncated, or does it need another --encoding?",
				s.line+bytes.Count(before, []byte("\n")), s.name)
		}
	}
	s.line += bytes.Count(text, []byte("\n"))
	return written, read, err
}

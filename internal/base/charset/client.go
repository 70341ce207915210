package charset

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/relkey/relkey/internal/base/fault"
)

// Client is a character set in which a MySQL client may send and receive text.
type Client struct {
	Charset
	// ID is the number of its default collation, and others are those of the rest.
	ID     uint16
	others []uint16
	// Width is the most bytes that a character takes.
	Width int
	// last is the greatest character that it has, where the encoding does not say.
	last rune
}

func newClient(name string, width int, id uint16, others ...uint16) *Client {
	c := &Client{Charset: Charset{Name: name}, ID: id, others: others, Width: width, last: utf8.MaxRune}
	switch name {
	case "ascii":
		c.last = utf8.RuneSelf - 1
	case "utf8mb3":
		c.last = 0xffff
	case "binary":
	default:
		c.Charset, _ = Lookup(name) // A test shows that each is known.
	}
	return c
}

var clients = []*Client{
	newClient("utf8mb4", 4, 45), newClient("binary", 1, 63), newClient("ascii", 1, 11, 65),
	newClient("utf8mb3", 3, 33, 83, 192, 214),
	newClient("latin1", 1, 8, 5, 15, 31, 47, 48, 49, 94), newClient("latin2", 1, 9, 2, 21, 27, 77),
	newClient("latin5", 1, 30, 78), newClient("latin7", 1, 41, 20, 42, 79),
	newClient("cp1250", 1, 26, 34, 44, 66, 99), newClient("cp1251", 1, 51, 14, 23, 50, 52),
	newClient("cp1256", 1, 57, 67), newClient("cp1257", 1, 59, 29, 58),
	newClient("cp850", 1, 4, 80), newClient("cp852", 1, 40, 81), newClient("cp866", 1, 36, 68),
	newClient("koi8r", 1, 7, 74), newClient("koi8u", 1, 22, 75), newClient("macroman", 1, 39, 53),
	newClient("greek", 1, 25, 70), newClient("hebrew", 1, 16, 71), newClient("tis620", 1, 18, 89),
	newClient("gbk", 2, 28, 87), newClient("gb2312", 2, 24, 86), newClient("big5", 2, 1, 84),
	newClient("sjis", 2, 13, 88), newClient("cp932", 2, 95, 96), newClient("euckr", 2, 19, 85),
	newClient("ujis", 3, 12, 91), newClient("eucjpms", 3, 97, 98),
}

// ClientByName returns the character set with one of MySQL's names, or nil.
func ClientByName(name string) *Client {
	if strings.EqualFold(name, "utf8") {
		name = "utf8mb3"
	}
	return findClient(func(c *Client) bool { return strings.EqualFold(c.Name, name) })
}

// ClientByCollation returns the character set of a collation's number, or nil.
func ClientByCollation(id uint16) *Client {
	return findClient(func(c *Client) bool { return c.ID == id || slices.Contains(c.others, id) })
}

func findClient(matches func(*Client) bool) *Client {
	if i := slices.IndexFunc(clients, matches); i >= 0 {
		return clients[i]
	}
	return nil
}

// IsASCII reports whether text is the same in every character set of a client.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// Verbatim reports whether Decode would return the client's bytes as they are.
func (c *Client) Verbatim(raw string) bool { return c.Encoding == nil || IsASCII(raw) }

// isControl reports whether r is one of the controls that MySQL puts where a code page has gaps.
func isControl(r rune) bool { return r >= 0x80 && r < 0xa0 }

// Decode converts a client's text to UTF-8.
func (c *Client) Decode(raw string) (string, error) {
	if c.Verbatim(raw) {
		return raw, nil
	}
	var text string
	if page, ok := c.Encoding.(*charmap.Charmap); ok {
		text = decodePage(page, raw)
	} else {
		text, _ = c.Encoding.NewDecoder().String(raw) // What it cannot read becomes U+FFFD.
	}
	if strings.Contains(text, string(utf8.RuneError)) {
		return "", fault.New(fault.ErrInvalid, "%.40q is not valid %s text", raw, c.Name)
	}
	return text, nil
}

func decodePage(page *charmap.Charmap, raw string) string {
	var text strings.Builder
	for _, b := range []byte(raw) {
		r := page.DecodeByte(b)
		if r == utf8.RuneError && isControl(rune(b)) {
			r = rune(b)
		}
		text.WriteRune(r)
	}
	return text.String()
}

// Append appends UTF-8 text as the client reads it, with ? for each character that it lacks.
func (c *Client) Append(b []byte, text string) []byte {
	if c.Encoding == nil && c.last == utf8.MaxRune || IsASCII(text) {
		return append(b, text...)
	}
	page, _ := c.Encoding.(*charmap.Charmap)
	for _, r := range text {
		switch {
		case r > c.last:
			b = append(b, '?')
		case r < utf8.RuneSelf || c.Encoding == nil:
			b = utf8.AppendRune(b, r)
		case page != nil && isControl(r) && page.DecodeByte(byte(r)) == utf8.RuneError:
			b = append(b, byte(r))
		default:
			encoded, err := c.Encoding.NewEncoder().String(string(r))
			if err != nil {
				encoded = "?"
			}
			b = append(b, encoded...)
		}
	}
	return b
}

// Mask returns text of the same length in which no second byte of a character looks
// like a backslash, a backquote or another symbol.
func (c *Client) Mask(raw string) string {
	return c.mapTrailBytes(raw, func(byte) string { return "\x80" })
}

// EscapeTrailBytes doubles each backslash that is the second byte of a character, so that
// resolving a string's escapes leaves it in place.
func (c *Client) EscapeTrailBytes(raw string) string {
	return c.mapTrailBytes(raw, func(b byte) string { return strings.ReplaceAll(string([]byte{b}), `\`, `\\`) })
}

func (c *Client) mapTrailBytes(raw string, replace func(byte) string) string {
	isLead := c.LeadBytes()
	if isLead == nil || IsASCII(raw) {
		return raw
	}
	var out strings.Builder
	for i := 0; i < len(raw); i++ {
		out.WriteByte(raw[i])
		// No second byte is below '@', so a stray first byte never takes a quote with it.
		if isLead(raw[i]) && raw[i] != 0xff && i+1 < len(raw) && raw[i+1] >= '@' && raw[i+1] != 0xff {
			i++
			out.WriteString(replace(raw[i]))
		}
	}
	return out.String()
}

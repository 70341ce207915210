package xlsxfile

import (
	"bufio"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/scratch"
)

// maxStrings bounds the different texts of a workbook, each of which takes eight bytes of memory.
const maxStrings = 30_000_000

// richText is a shared or an inline string. The readings that Japanese text carries are no part of it.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t *richText) String() string { return t.Plain + strings.Join(t.Runs, "") }

// sharedStrings holds the texts that cells refer to by number, in a temporary file.
type sharedStrings struct {
	file *scratch.File
	// bounds has where each text starts, and then where the last one ends.
	bounds []int64
}

func (w *Workbook) loadStrings(name string) error {
	in, err := w.stream(name)
	if err != nil {
		return err
	}
	defer in.close()
	s := &w.strings
	s.file, err = scratch.New()
	if err != nil {
		return err
	}
	s.bounds = []int64{0}
	out := bufio.NewWriterSize(s.file, 64<<10)
	err = decodeAll(in, "sst", "si", func(item richText) error { return s.add(item.String(), out) })
	if err != nil {
		return err
	}
	return out.Flush()
}

func (s *sharedStrings) add(text string, out *bufio.Writer) error {
	if len(s.bounds) > maxStrings {
		return fault.New(fault.ErrLimit, "the workbook has more than %d different texts; save its sheets as CSV", maxStrings)
	}
	s.bounds = append(s.bounds, s.bounds[len(s.bounds)-1]+int64(len(text)))
	_, err := out.WriteString(text)
	return err
}

// get returns the text with a cell's number, still escaped.
func (s *sharedStrings) get(number string) (string, error) {
	i, err := strconv.Atoi(number)
	if err != nil || i < 0 || i >= len(s.bounds)-1 {
		return "", fault.New(fault.ErrInvalid, "the workbook is damaged: it has no text number %.20q", number)
	}
	text := make([]byte, s.bounds[i+1]-s.bounds[i])
	_, err = s.file.ReadAt(text, s.bounds[i])
	return string(text), err
}

func (s *sharedStrings) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

// escapes matches UTF-16 code units in the form in which a workbook holds what XML cannot.
var escapes = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16) // The pattern has matched.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

package xlsxfile

import (
	"bufio"
	"encoding/xml"
	"strconv"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/scratch"
)

// maxStrings bounds the different texts of a workbook, each of which takes eight bytes of memory.
const maxStrings = 30_000_000

// sharedStrings holds the texts that cells refer to by number, in a temporary file.
type sharedStrings struct {
	file *scratch.File
	// bounds has where each text starts, and then where the last one ends.
	bounds []int64
}

func (w *Workbook) loadStrings(part string) error {
	in, err := w.tokens(part)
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
	err = in.each("sst", func(element *xml.StartElement) error {
		if element.Name.Local != "si" {
			return nil
		}
		return s.add(in, out)
	})
	if err == nil {
		err = in.finish()
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func (s *sharedStrings) add(in *tokens, out *bufio.Writer) error {
	if len(s.bounds) > maxStrings {
		return fault.New(fault.ErrLimit, "the workbook has more than %d different texts; save its sheets as CSV", maxStrings)
	}
	if err := in.startItem(); err != nil {
		return err
	}
	text, err := in.richText("si")
	if err != nil {
		return err
	}
	s.bounds = append(s.bounds, s.bounds[len(s.bounds)-1]+int64(len(text)))
	_, err = out.WriteString(text)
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

// Package csvfile reads delimited text as people and spreadsheets save it: it
// finds the separator and the header, and passes over titles and empty rows.
package csvfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// Options settle what the reader otherwise detects.
type Options struct {
	// Separator is the byte between fields; 0 detects it, starting from Likely.
	Separator, Likely byte
	// SkipLines, if not nil, is the number of lines above the header.
	SkipLines *int
	// SkipFirst and SkipLast count the rows under the header and at the end that are not data.
	SkipFirst, SkipLast int
	// NoHeader says that the first row is data.
	NoHeader bool
	// NoQuotes makes quotes ordinary characters, and TrustQuotes lets them enclose
	// even lines that look like rows.
	NoQuotes, TrustQuotes bool
	// Verbatim keeps rows of units, and those that repeat the header or a title.
	Verbatim bool
	// IsValue reports whether a text is a number or a date, and so no column name.
	IsValue func(text string) bool
}

// Reader yields the data rows of a file.
type Reader struct {
	// Header has one field for each column; without a header they are empty.
	Header    Record
	Separator byte
	// Notes lists the lines that were passed over.
	Notes []string

	opts    Options
	scanner scanner
	// next reads a record, reusing its fields.
	next  func(*Record) error
	noted map[string]bool
	// titles holds the lines above the header.
	titles []string
	// ahead holds the records that were read and not yet handed out.
	ahead []Record
	// held holds the rows that may turn out to be the last ones.
	held   []Record
	record Record
	fenced bool
}

// sampleRecords is how many records are looked at to find the header.
const sampleRecords = 40

// NewReader reads up to the header.
func NewReader(in *bufio.Reader, opts Options) (*Reader, error) {
	r := &Reader{scanner: scanner{in: in, plain: opts.NoQuotes}, opts: opts, noted: map[string]bool{}}
	if err := r.readPreamble(&opts); err != nil {
		return nil, err
	}
	if r.Separator = opts.Separator; r.Separator == 0 {
		sample, err := in.Peek(in.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		r.Separator = detectSeparator(sample, opts)
	}
	r.scanner.separator, r.next = r.Separator, r.scanner.next
	return r, r.start()
}

// NewGrid is NewReader for records that are already split, such as the rows of a
// workbook. next reads one, or returns io.EOF.
func NewGrid(next func(*Record) error, opts Options) (*Reader, error) {
	r := &Reader{Separator: ',', opts: opts, noted: map[string]bool{}}
	r.next = func(record *Record) error {
		err := next(record)
		for err == nil && opts.SkipLines != nil && record.Line <= *opts.SkipLines {
			err = next(record)
		}
		return err
	}
	return r, r.start()
}

// start finds the header among the first records.
func (r *Reader) start() error {
	for size := 0; len(r.ahead) < sampleRecords && size < 1<<20; {
		var record Record
		if err := r.next(&record); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("line %d: %w", record.Line, err)
		}
		if size += len(record.Raw); len(r.ahead) > 0 || !record.empty() {
			r.ahead = append(r.ahead, record)
		}
	}
	return r.takeHeader(r.opts)
}

// readPreamble takes the lines that the user wants skipped, a code fence, and
// Excel's line that names the separator.
func (r *Reader) readPreamble(opts *Options) error {
	skip := 0
	if opts.SkipLines != nil {
		skip = *opts.SkipLines
	}
	for {
		start, err := r.scanner.in.Peek(16)
		if len(start) == 0 || err != nil && !errors.Is(err, io.EOF) {
			return noRows(err)
		}
		first, _, _ := strings.Cut(strings.ReplaceAll(string(start), "\r", "\n"), "\n")
		switch first = strings.Trim(first, `"`); {
		case r.scanner.line < skip:
		case len(first) == len("sep=,") && strings.EqualFold(first[:4], "sep="):
			if opts.Separator == 0 {
				opts.Separator = first[4]
			}
		case strings.HasPrefix(first, "```") && !r.fenced:
			r.fenced = true
		default:
			return nil
		}
		r.scanner.buffer = r.scanner.buffer[:0]
		if err := r.scanner.readLine(); err != nil {
			return err
		}
		if r.scanner.line > skip {
			r.titles = append(r.titles, strings.TrimRight(string(r.scanner.buffer), "\r\n"))
		}
	}
}

func noRows(err error) error {
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return fault.New(fault.ErrInvalid, "the file has no header and no rows")
}

func (r *Reader) takeHeader(opts Options) error {
	if len(r.ahead) == 0 {
		return noRows(nil)
	}
	if opts.NoHeader {
		r.Header = Record{Line: r.ahead[0].Line, Fields: make([]Field, len(r.ahead[0].Fields))}
		return nil
	}
	at := 0
	if opts.SkipLines == nil {
		at = findHeader(r.ahead, opts.IsValue)
	}
	if rival := rivalHeader(r.ahead, at); rival != nil {
		line := r.ahead[at].Line
		return fault.New(fault.ErrInvalid, "the header could be line %d or line %d; give --skip-lines %d or --skip-lines %d", rival.Line, line, rival.Line-1, line-1)
	}
	for _, title := range r.ahead[:at] {
		if !title.empty() {
			r.titles = append(r.titles, title.Raw)
			r.Notes = append(r.Notes, fmt.Sprintf("line %d, %.60q, is taken for a title (--skip-lines says where the header is)", title.Line, title.Raw))
		}
	}
	r.Header, r.ahead = r.ahead[at], r.ahead[at+1:]
	if err := r.checkQuotes(&r.Header); err != nil {
		return err
	}
	r.checkUnits()
	switch header := &r.Header; {
	case header.Problem != "":
		return fault.New(fault.ErrInvalid, "line %d, column %d: %s", header.Line, header.Column, header.Problem)
	case opts.SkipLines != nil || !looksLikeData(header, r.ahead, opts.IsValue):
	case !opts.IsValue(strings.TrimSpace(header.Fields[0].Text)):
		// Years and dates are common as column names, after a column of labels.
		r.Notes = append(r.Notes, fmt.Sprintf("line %d, %.60q, is taken for the header, though it looks like the rows (--no-header reads it as data)", header.Line, header.Raw))
	default:
		return fault.New(fault.ErrInvalid, "line %d looks like data, not column names; give --no-header, or --skip-lines %d if it is the header", header.Line, header.Line-1)
	}
	return nil
}

// Next returns the next row that is not empty, or io.EOF. The record is valid
// until the next call.
func (r *Reader) Next() (*Record, error) {
	if r.opts.SkipLast == 0 {
		return &r.record, r.read(&r.record)
	}
	return r.nextBeforeFooter()
}

func (r *Reader) read(record *Record) error {
	for gap := 0; ; gap = record.Line {
		if len(r.ahead) > 0 {
			*record, r.ahead = r.ahead[0], r.ahead[1:]
		} else if err := r.next(record); errors.Is(err, io.EOF) {
			return err
		} else if err != nil {
			return fmt.Errorf("line %d: %w", record.Line, err)
		}
		// DOS ends a file with Ctrl-Z.
		if record.empty() && !r.holdsEmptyText(record) || r.fenced && record.Raw == "```" || record.Raw == "\x1a" {
			continue
		}
		if err := r.checkQuotes(record); err != nil {
			return err
		}
		if repeated, err := r.repeats(record); err != nil {
			return err
		} else if repeated {
			continue
		}
		if r.opts.SkipFirst > 0 {
			r.opts.SkipFirst--
			continue
		}
		// With one column, an empty line is also how a row with no value is written.
		if gap > 0 && len(r.Header.Fields) == 1 {
			r.note(`empty lines, such as line %d, are not rows (\N is a row with NULL)`, gap)
		}
		return nil
	}
}

// holdsEmptyText reports whether a record has a "" that is a value, as it is
// unless the file's writer quotes everything.
func (r *Reader) holdsEmptyText(record *Record) bool {
	return slices.ContainsFunc(record.Fields, func(f Field) bool { return f.Quoted }) &&
		slices.ContainsFunc(r.Header.Fields, func(f Field) bool { return !f.Quoted && f.Text != "" })
}

// nextBeforeFooter stays SkipLast rows behind the scanner.
func (r *Reader) nextBeforeFooter() (*Record, error) {
	for len(r.held) <= r.opts.SkipLast {
		var record Record
		if err := r.read(&record); err != nil {
			return nil, err
		}
		r.held = append(r.held, record)
	}
	r.record, r.held = r.held[0], r.held[1:]
	return &r.record, nil
}

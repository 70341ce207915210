// Package input opens the files of an import: it undoes compression, decodes
// the text to UTF-8 and tells which format the file is in.
package input

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// headSize is how much of a file is looked at to tell its format.
const headSize = 256 << 10

// Options say how to read a file. The zero value detects everything.
type Options struct {
	Format   Format
	Encoding string
	// Dialect is the format of an SQL file that could be either dialect.
	Dialect Format
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Progress, if set, gets the bytes read so far and the file's size, which is
	// 0 when unknown. An error from it ends the reading.
	Progress func(done, total int64) error
}

// File is an open input. It reads as UTF-8 without a byte-order mark if Decoded is
// set, and else as it is. Bytes that are not valid in a UTF-8 file pass through.
type File struct {
	*bufio.Reader
	// Name stands for the file in messages.
	Name string
	// Stem is the file's name without folder and extensions; empty for standard input.
	Stem   string
	Format Format
	// Charset is what a byte-order mark or the options say, if anything.
	Charset charset.Charset
	// Decoded says that the text was read in Charset, so what a dump declares does not count.
	Decoded bool
	// Archive is set in place of Reader for the formats Zip and XLSX.
	Archive *zip.Reader
	closers []io.Closer
}

// Open opens the file at path. A format that relkey does not read is refused
// with a message that says how to convert it. Errors do not name the file.
func Open(path string, opts Options) (*File, error) {
	file := &File{Name: "standard input"}
	source := &meter{reader: opts.Stdin, report: opts.Progress}
	extension := ""
	var onDisk *io.SectionReader
	if path != Stdin {
		opened, size, err := openPath(path)
		if err != nil {
			return nil, err
		}
		source.reader, source.total, file.closers, file.Name = opened, size, []io.Closer{opened}, path
		// A pipe has no size.
		if size > 0 {
			onDisk = io.NewSectionReader(opened, 0, size)
		}
		file.Stem, extension = splitName(path)
	}
	if err := file.start(source, onDisk, extension, opts); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Close releases the file. Nothing was written, so nothing can fail.
func (f *File) Close() {
	for _, closer := range f.closers {
		_ = closer.Close()
	}
}

func openPath(path string) (*os.File, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = folderError(path)
	}
	if err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

func folderError(path string) error {
	if _, err := os.Stat(filepath.Join(path, "toc.dat")); err == nil {
		return fault.New(fault.ErrUnsupported, "this is pg_dump's directory format; %s", pgRestoreAdvice)
	}
	return fault.New(fault.ErrInvalid, "this is a folder; name the files in it")
}

func splitName(path string) (stem, extension string) {
	stem = filepath.Base(path)
	for {
		extension = strings.ToLower(filepath.Ext(stem))
		stem = stem[:len(stem)-len(filepath.Ext(stem))]
		if !slices.Contains(compressedExtensions, extension) {
			return stem, extension
		}
	}
}

// start tells the format. onDisk, if not nil, has the same bytes as source.
func (f *File) start(source io.Reader, onDisk *io.SectionReader, extension string, opts Options) error {
	packed := bufio.NewReaderSize(source, headSize)
	raw, err := decompress(packed)
	if err != nil {
		return err
	}
	head, err := peek(raw)
	if err != nil {
		return err
	}
	if raw != packed {
		onDisk = nil
	}
	if bytes.HasPrefix(head, []byte(zipMagic)) {
		return f.openZip(raw, onDisk)
	}
	if bytes.HasPrefix(head, []byte(sqliteMagic)) {
		f.Reader, f.Format = raw, SQLite
		if onDisk == nil {
			return fault.New(fault.ErrUnsupported, "an SQLite database must be a plain file; save or unpack it first")
		}
		return nil
	}
	if err := refuseBinary(head); err != nil {
		return err
	}
	if opts.Format == XLSX {
		return fault.New(fault.ErrInvalid, "this is not an xlsx workbook")
	}
	if err := f.decode(raw, head, opts.Encoding); err != nil {
		return err
	}
	head, err = peek(f.Reader)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(head)) == 0 && len(head) < headSize {
		return fault.New(fault.ErrInvalid, "the file is empty")
	}
	f.Format = opts.Format
	if f.Format == "" {
		f.Format, err = detect(head, extension, opts.Dialect)
	}
	return err
}

// setNames is how a MySQL dump declares its character set.
var setNames = regexp.MustCompile(`(?im)^(?:/\*!\d+ )?SET NAMES '?(\w+)`)

// decode prepares to read the text. A byte-order mark wins over the name.
func (f *File) decode(raw *bufio.Reader, head []byte, name string) (err error) {
	if name != "" {
		f.Charset, err = charset.Lookup(name)
		if err != nil {
			return err
		}
	}
	// A name that only confirms the dump's leaves the decoding to the dump, whose definitions are UTF-8.
	given := f.Charset
	if given.Encoding != nil && given.Encoding == declaredBy(head).Encoding {
		given = charset.Charset{}
	}
	text, from, err := charset.Decode(raw, given)
	if from.Name != "" {
		f.Charset, f.Decoded = from, true
	}
	f.Reader = bufio.NewReaderSize(text, headSize)
	return err
}

// declaredBy returns the character set that a MySQL dump declares at its start.
func declaredBy(head []byte) (declared charset.Charset) {
	found := setNames.FindSubmatch(head)
	if found != nil && startsAsSQL.Match(head) {
		declared, _ = charset.Lookup(string(found[1])) // One that is unknown confirms nothing.
	}
	return declared
}

// peek returns the start of the input, or the error that cut it short.
func peek(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(headSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// meter reports how much has been read.
type meter struct {
	reader      io.Reader
	done, total int64
	report      func(done, total int64) error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.report != nil {
		if err := m.report(m.done, m.total); err != nil {
			return 0, err
		}
	}
	n, err := m.reader.Read(p)
	m.done += int64(n)
	return n, err
}

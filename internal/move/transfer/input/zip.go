package input

import (
	"archive/zip"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/scratch"
)

const zipMagic = "PK\x03\x04"

// openZip reads the directory of an archive, and tells whether it is a workbook.
// The directory is at the end, so a stream is first copied to a temporary file.
func (f *File) openZip(stream io.Reader, plain *io.SectionReader) error {
	if plain == nil {
		kept, err := scratch.New()
		if err != nil {
			return err
		}
		f.closers = append(f.closers, kept)
		size, err := io.Copy(kept, stream)
		if err != nil {
			return err
		}
		plain = io.NewSectionReader(kept, 0, size)
	}
	archive, err := zip.NewReader(plain, plain.Size())
	// Members are never written to disk, so any name will do.
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fault.New(fault.ErrInvalid, "the zip archive or xlsx workbook is truncated or damaged: %v", err)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(m *zip.File) bool { return strings.EqualFold(MemberName(m), name) })
	}
	f.Archive, f.Format = archive, Zip
	switch {
	case has("xl/workbook.xml"):
		f.Format = XLSX
	case has("xl/workbook.bin"):
		return unreadable("a binary Excel workbook (xlsb)", sheetAdvice)
	case has("mimetype") && has("content.xml"):
		return unreadable("an OpenDocument file", sheetAdvice)
	case has("[Content_Types].xml"):
		return unreadable("an Office file other than a workbook", "export its table as CSV")
	}
	return nil
}

// MemberName returns the path of a file in an archive, with forward slashes.
func MemberName(member *zip.File) string { return strings.ReplaceAll(member.Name, `\`, "/") }

var (
	// clutter is what archivers and desktops add.
	clutter = regexp.MustCompile(`(?i)/$|(^|/)(__MACOSX/|\.[^./]|~\$|thumbs\.db$|desktop\.ini$)`)
	prose   = regexp.MustCompile(`(?i)^(read_?me|licen[cs]e|copying|notice|changelog)$`)
)

// Members returns the files of a zip archive that hold data, and the names of
// the others. Files with "schema" in their names come first, since rows need their tables.
func (f *File) Members() (data []*zip.File, others []string) {
	files := slices.DeleteFunc(slices.Clone(f.Archive.File), func(m *zip.File) bool { return clutter.MatchString(MemberName(m)) })
	var schemas []*zip.File
	for _, member := range files {
		stem, extension := splitName(path.Base(MemberName(member)))
		_, known := extensions[extension]
		switch {
		case extension == ".sql" && strings.Contains(strings.ToLower(stem), "schema"):
			schemas = append(schemas, member)
		case len(files) == 1, known, extension == ".sql", extension == ".xlsx", extension == ".txt" && !prose.MatchString(stem):
			data = append(data, member)
		default:
			others = append(others, MemberName(member))
		}
	}
	return append(schemas, data...), others
}

// OpenMember opens a file of a zip archive, as Open does one on disk.
func (f *File) OpenMember(member *zip.File, opts Options) (*File, error) {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return nil, fault.New(fault.ErrUnsupported, "the file has a password; unpack it first")
	}
	content, err := member.Open()
	if err != nil {
		return nil, fault.New(fault.ErrUnsupported, "%v; unpack the archive first", err)
	}
	file := &File{Name: f.Name + ": " + MemberName(member), closers: []io.Closer{content}}
	stem, extension := splitName(path.Base(MemberName(member)))
	file.Stem = stem
	source := &meter{reader: unpacked{content}, total: int64(member.UncompressedSize64), report: opts.Progress}
	err = file.start(source, nil, extension, opts)
	if err == nil && file.Format == Zip {
		err = fault.New(fault.ErrUnsupported, "this is an archive within an archive; unpack it first")
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

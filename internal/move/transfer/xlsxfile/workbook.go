// Package xlsxfile reads the sheets of an Excel workbook row by row, in bounded memory.
//
// excelize reads what describes the workbook: its sheets, epoch and styles. The cells are
// decoded here, with encoding/xml, since neither of its two ways to read them will do:
//
//   - GetCellType, GetCellStyle, GetCellFormula and GetMergeCells hold the whole sheet in memory.
//   - Rows streams, but gives only strings. Raw or formatted, the text 12 and the number 12 are the
//     same there, and so are a formula without a result and an empty text. It also ends without
//     an error where a sheet is damaged.
package xlsxfile

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"io"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/input"
)

// maxDescription bounds each part that is read into memory whole.
const maxDescription = 32 << 20

const (
	workbookPart  = "xl/workbook.xml"
	relationsPart = "xl/_rels/workbook.xml.rels"
	stylesPart    = "xl/styles.xml"
	// packageRelations is how excelize finds the workbook.
	packageRelations = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
		`<Relationship Id="r" Type="` + excelize.SourceRelationshipOfficeDocument + `" Target="` + workbookPart + `"/></Relationships>`
)

// Workbook is an open xlsx file.
type Workbook struct {
	// Sheets are the worksheets in their order, hidden ones included.
	Sheets []*Sheet

	parts       map[string]*zip.File
	description *excelize.File
	formats     map[int]format
	strings     sharedStrings
	date1904    bool
	// uncalculated says that the file's writer leaves formulas to the program that opens it.
	uncalculated bool
	tick         func() error
}

type relation struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// Open reads all of a workbook but its sheets. tick is called for each row and
// shared string, and an error from it ends the reading. The caller must Close the workbook.
func Open(archive *zip.Reader, tick func() error) (*Workbook, error) {
	w := &Workbook{parts: map[string]*zip.File{}, formats: map[int]format{}, tick: tick}
	for _, part := range archive.File {
		w.parts[strings.ToLower(input.MemberName(part))] = part
	}
	if err := w.open(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close removes the workbook's temporary file.
func (w *Workbook) Close() { w.strings.close() }

func (w *Workbook) open() error {
	content, err := w.read(relationsPart)
	if err != nil {
		return err
	}
	var list struct {
		Relations []relation `xml:"Relationship"`
	}
	if err := xml.Unmarshal(content, &list); err != nil {
		return damaged(err)
	}
	byKind, worksheets := map[string]string{}, map[string]string{}
	for _, r := range list.Relations {
		target, absolute := strings.CutPrefix(strings.ReplaceAll(r.Target, `\`, "/"), "/")
		if !absolute {
			target = path.Join("xl", target)
		}
		byKind[path.Base(r.Type)] = target
		if path.Base(r.Type) == "worksheet" {
			worksheets[r.ID] = target
		}
	}
	if err := w.describe(byKind["styles"]); err != nil {
		return err
	}
	for _, sheet := range w.description.WorkBook.Sheets.Sheet {
		if part, ok := worksheets[sheet.ID]; ok {
			w.Sheets = append(w.Sheets, &Sheet{Name: unescape(sheet.Name), book: w, part: part})
		}
	}
	if byKind["sharedStrings"] == "" {
		return nil
	}
	return w.loadStrings(byKind["sharedStrings"])
}

// describe opens a copy of the workbook that has no sheets or pictures, since
// excelize unpacks every part that it is given.
func (w *Workbook) describe(styles string) (err error) {
	parts := map[string][]byte{"_rels/.rels": []byte(packageRelations)}
	parts[workbookPart], err = w.read(workbookPart)
	if err == nil && styles != "" {
		parts[stylesPart], err = w.read(styles)
	}
	if err != nil {
		return err
	}
	small, err := pack(parts)
	if err != nil {
		return err
	}
	w.description, err = excelize.OpenReader(small)
	if err != nil {
		return damaged(err)
	}
	book := w.description.WorkBook
	w.date1904 = book.WorkbookPr != nil && book.WorkbookPr.Date1904
	w.uncalculated = book.CalcPr != nil && book.CalcPr.FullCalcOnLoad != nil && *book.CalcPr.FullCalcOnLoad
	return nil
}

func pack(parts map[string][]byte) (io.Reader, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range parts {
		part, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = part.Write(content)
		}
		if err != nil {
			return nil, err
		}
	}
	return &packed, archive.Close()
}

func (w *Workbook) openPart(name string) (io.ReadCloser, error) {
	part := w.parts[strings.ToLower(name)]
	if part == nil {
		return nil, fault.New(fault.ErrInvalid, "the workbook is damaged: it lacks %s", name)
	}
	content, err := part.Open()
	return content, damaged(err)
}

func (w *Workbook) read(name string) ([]byte, error) {
	part, err := w.openPart(name)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	content, err := io.ReadAll(io.LimitReader(part, maxDescription+1))
	if len(content) > maxDescription {
		return nil, fault.New(fault.ErrLimit, "the workbook's %s is larger than %d MiB", name, maxDescription>>20)
	}
	return content, damaged(err)
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.ErrInvalid, "the workbook is damaged: %v", err)
}

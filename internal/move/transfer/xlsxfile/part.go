package xlsxfile

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
)

const (
	// maxRow bounds the XML of one row, and maxElement that of a cell or shared string, which has at most 32,767 characters.
	maxRow     = 64 << 20
	maxElement = 4 << 20
	// maxDepth bounds the decoder's stack of open elements.
	maxDepth = 100
)

// part is an XML file of a workbook, which is decoded one element at a time.
type part struct {
	content io.ReadCloser
	limited io.LimitedReader
	decoder *xml.Decoder
	depth   int
	tick    func() error
}

func (w *Workbook) stream(name string) (*part, error) {
	content, err := w.openPart(name)
	if err != nil {
		return nil, err
	}
	p := &part{content: content, limited: io.LimitedReader{R: content, N: maxRow}, tick: w.tick}
	p.decoder = xml.NewDecoder(&p.limited)
	p.decoder.CharsetReader = w.description.CharsetReader
	return p, nil
}

func (p *part) close() { _ = p.content.Close() }

// next returns the next element of that name, at any depth, or nil at the end of parent.
func (p *part) next(parent, name string) (*xml.StartElement, error) {
	for p.depth < maxDepth {
		token, err := p.decoder.Token()
		if err != nil {
			return nil, p.explain(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			p.depth++
			if token.Name.Local == name {
				return &token, nil
			}
		case xml.EndElement:
			p.depth--
			if token.Name.Local == parent {
				return nil, nil
			}
		}
	}
	return nil, damaged(errors.New("its elements are nested too deeply"))
}

// decode reads the element that next has returned.
func (p *part) decode(into any, start *xml.StartElement) error {
	spare := max(p.limited.N-maxElement, 0)
	p.limited.N -= spare
	err := p.explain(p.decoder.DecodeElement(into, start))
	p.limited.N += spare
	p.depth--
	return err
}

// startRow gives the next row, or another element that may be repeated without end, its own room.
func (p *part) startRow() error {
	p.limited.N = maxRow
	return p.tick()
}

func (p *part) explain(err error) error {
	switch {
	case err != nil && p.limited.N <= 0:
		return fault.New(fault.ErrLimit, "a row is longer than %d MB, or a cell than %d MB", maxRow>>20, maxElement>>20)
	case errors.Is(err, io.EOF):
		return damaged(io.ErrUnexpectedEOF)
	}
	return damaged(err)
}

// decodeAll visits the elements of that name up to the end of the part, whose root is given.
func decodeAll[T any](p *part, root, name string, visit func(T) error) error {
	for {
		start, err := p.next(root, name)
		if err != nil {
			return err
		}
		if start == nil {
			// At the end the archive compares the checksum.
			_, err := io.Copy(io.Discard, &p.limited)
			return damaged(err)
		}
		var element T
		if err := p.startRow(); err != nil {
			return err
		}
		if err := p.decode(&element, start); err != nil {
			return err
		}
		if err := visit(element); err != nil {
			return err
		}
	}
}

func attribute(element *xml.StartElement, name string) string {
	at := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name })
	if at < 0 {
		return ""
	}
	return element.Attr[at].Value
}

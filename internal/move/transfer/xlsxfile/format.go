package xlsxfile

import (
	"regexp"
	"strings"

	"github.com/xuri/nfp"

	"github.com/relkey/relkey/internal/move/rowtext"
)

// format is what a cell's number format says about the meaning of its value.
type format struct {
	date, clock bool
	// general shows the number as it is, and scientific with an exponent.
	general, scientific bool
	// width is the number of digits in a format of only zeros, as for a postal code.
	width int
	// longNumber marks a number that an export has written as text.
	longNumber bool
}

// format returns the format of a style.
func (w *Workbook) format(style int) format {
	found, known := w.formats[style]
	if known {
		return found
	}
	styles := w.description.Styles
	if styles.CellXfs == nil || style < 0 || style >= len(styles.CellXfs.Xf) || styles.CellXfs.Xf[style].NumFmtID == nil {
		return format{general: true}
	}
	id := *styles.CellXfs.Xf[style].NumFmtID
	found = builtIn(id)
	if styles.NumFmts != nil {
		for _, custom := range styles.NumFmts.NumFmt {
			if custom.NumFmtID == id {
				found = parseFormat(custom.FormatCode)
			}
		}
	}
	w.formats[style] = found
	return found
}

// builtIn knows the formats that a workbook names only by number, with those of East Asia and Thailand.
func builtIn(id int) format {
	within := func(first, last int) bool { return first <= id && id <= last }
	switch {
	case id == 22, id == 77:
		return format{date: true, clock: true}
	case within(18, 21), within(32, 35), within(45, 47), within(75, 80):
		return format{clock: true}
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return format{date: true}
	}
	return format{general: id == 0 || id == 49, scientific: id == 11 || id == 48}
}

var zeros = regexp.MustCompile(`^00+$`)

func parseFormat(code string) format {
	f := format{general: strings.EqualFold(code, "General") || code == "@", longNumber: code == rowtext.LongNumberFormat}
	if zeros.MatchString(code) {
		f.width = len(code)
	}
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return f
	}
	monthOrMinute := false
	for _, token := range sections[0].Items {
		part := strings.ToLower(token.TValue)
		switch {
		case token.TType == nfp.TokenTypeExponential:
			f.scientific = true
		case token.TType == nfp.TokenTypeElapsedDateTimes:
			f.clock = true
		case token.TType != nfp.TokenTypeDateTimes:
		case part == "m", part == "mm":
			monthOrMinute = true
		case strings.ContainsAny(part, "hs/"):
			f.clock = true
		default:
			f.date = true
		}
	}
	f.date = f.date || monthOrMinute && !f.clock
	return f
}

package transfer_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/export"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// archive zips names and contents, which take turns.
func archive(files ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		must(io.WriteString(must(w.Create(files[i])), files[i+1]))
	}
	must(0, w.Close())
	return out.String()
}

// book is a workbook written out as XML, so that a test controls each cell.
type book struct {
	// settings are elements of the workbook, and texts its shared strings.
	settings, texts string
	// sheets are names and rows, which take turns. after follows the rows.
	sheets []string
	after  string
}

// Styles of a book's cells: 1 is a date, 2 a date with a time, 3 a time, 4 a postal code,
// 5 an amount, 6 a Chinese date, and 7 a number with the word "days".
const bookStyles = `<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><numFmts>
<numFmt numFmtId="164" formatCode="dd/mm/yyyy\ hh:mm"/><numFmt numFmtId="165" formatCode="00000"/>
<numFmt numFmtId="166" formatCode="[Red]0&quot; days&quot;"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/>
<xf numFmtId="21"/><xf numFmtId="165"/><xf numFmtId="4"/><xf numFmtId="31"/><xf numFmtId="166"/></cellXfs></styleSheet>`

func (b book) String() string {
	const office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	relation := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, office, kind, target)
	}
	files := []string{"xl/styles.xml", bookStyles, "xl/sharedStrings.xml", "<sst>" + b.texts + "</sst>"}
	sheets, relations := "", relation("a", "styles", "styles.xml")+relation("b", "sharedStrings", "/xl/sharedStrings.xml")
	for i := 0; i < len(b.sheets); i += 2 {
		part := fmt.Sprintf("worksheets/sheet%d.xml", i)
		sheets += fmt.Sprintf(`<sheet name="%s" sheetId="%d" r:id="s%[2]d"/>`, b.sheets[i], i+1)
		relations += relation(fmt.Sprint("s", i+1), "worksheet", part)
		files = append(files, "xl/"+part, "<worksheet><sheetData>"+b.sheets[i+1]+"</sheetData>"+b.after+"</worksheet>")
	}
	workbook := `<workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="` + office + `">` +
		b.settings + "<sheets>" + sheets + "</sheets></workbook>"
	return archive(append(files, "xl/workbook.xml", workbook, "xl/_rels/workbook.xml.rels", "<Relationships>"+relations+"</Relationships>")...)
}

func sheetRow(cells ...string) string {
	for i, cell := range cells {
		if !strings.HasPrefix(cell, "<c") {
			cells[i] = `<c t="inlineStr"><is><t>` + cell + "</t></is></c>"
		}
	}
	return "<row>" + strings.Join(cells, "") + "</row>"
}

func numberCell(style int, number string) string {
	return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, number)
}

func TestCellsKeepTheirMeaning(t *testing.T) {
	f := newFixture(t)
	cases := []struct{ cell, typ, want string }{
		{"007", "VARCHAR(255)", "'007'"},
		{"12", "VARCHAR(255)", "'12'"},
		{"'=1", "VARCHAR(255)", "'''=1'"},
		{`<c t="s"><v>0</v></c>`, "VARCHAR(255)", "'東京 a_x0041_'"},
		{numberCell(0, "1.1000000000000001"), "DECIMAL(38,1)", "1.1"},
		{numberCell(0, "1.234"), "DECIMAL(38,3)", "1.234"},
		{numberCell(0, "1E-3"), "DECIMAL(38,3)", "0.001"},
		{numberCell(5, "59.970000000000006"), "DECIMAL(38,2)", "59.97"},
		{numberCell(0, "9007199254740993"), "BIGINT", "9007199254740993"},
		{numberCell(4, "1234"), "VARCHAR(255)", "'01234'"},
		{numberCell(7, "3"), "BIGINT", "3"},
		{numberCell(1, "45688"), "DATE", "'2025-01-31'"},
		{numberCell(6, "45688"), "DATE", "'2025-01-31'"},
		{numberCell(1, "59"), "DATE", "'1900-02-28'"},
		{numberCell(1, "45688.5"), "DATETIME", "'2025-01-31 12:00:00'"},
		{numberCell(2, "45688.999988425923"), "DATETIME", "'2025-01-31 23:59:59'"},
		{numberCell(3, "0.35416666666666669"), "TIME", "'08:30:00'"},
		{`<c t="d" s="1"><v>2025-01-31T00:00:00</v></c>`, "DATE", "'2025-01-31'"},
		{`<c t="d" s="3"><v>08:30:00</v></c>`, "TIME", "'08:30:00'"},
		{`<c t="b"><v>1</v></c>`, "TINYINT(1)", "1"},
		{`<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>`, "DECIMAL(38,1)", "0.3"},
		{`<c t="str"><f>"0"&amp;1</f><v>01</v></c>`, "VARCHAR(255)", "'01'"},
		{`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, "VARCHAR(255)", "'#DIV/0!'"},
	}
	var names, cells, columns, values []string
	for i, c := range cases {
		name := fmt.Sprint("c", i)
		names, cells = append(names, name), append(cells, c.cell)
		columns, values = append(columns, name+" "+c.typ), append(values, c.want)
	}
	texts := `<si><r><t>東京</t></r><r><t xml:space="preserve"> a_x005F_x0041_</t></r><rPh><t>トウキョウ</t></rPh></si>`
	f.load(transfer.Options{}, f.file("t.xlsx", book{texts: texts, sheets: []string{"Sheet1", sheetRow(names...) + sheetRow(cells...)}}.String()))
	equal(t, f.rows("t"), strings.Join(values, ","))
	equal(t, f.columns("t"), strings.Join(columns, ", "))

	mac := book{settings: `<workbookPr date1904="1"/>`, sheets: []string{"mac", sheetRow("day") + sheetRow(numberCell(1, "44226")) + sheetRow(numberCell(1, "0"))}}
	f.load(transfer.Options{Stdin: strings.NewReader(mac.String())}, "-")
	equal(t, f.rows("mac"), "'2025-01-31' '1904-01-01'")
}

func TestTextAmongNumbers(t *testing.T) {
	f := newFixture(t)
	one := numberCell(0, "1")
	rows := sheetRow("amount", "code") + sheetRow(one, one) + sheetRow("1,234.5", "007") + sheetRow("−2", one)
	contains(t, remarks(f.load(transfer.Options{}, f.file("t.xlsx", book{sheets: []string{"t", rows}}.String()))), "t.code is text")
	equal(t, f.rows("t"), "1.0,'1' 1234.5,'007' -2.0,'1'")
}

func TestEachSheetIsATable(t *testing.T) {
	f := newFixture(t)
	const gap = "<c/>"
	report := sheetRow(gap, "Sales in January") + `<row r="3">` + sheetRow(gap, "city", "n")[len("<row>"):] +
		sheetRow(gap, "Oslo", numberCell(0, "1")) + sheetRow(gap, gap, numberCell(0, "2")) +
		sheetRow(gap, "Rome", `<c t="str"><f>""</f><v></v></c>`) + sheetRow(gap, "Bern", "") + sheetRow(gap, "Total", numberCell(0, "3"))
	path := f.file("shop.xlsx", book{
		sheets: []string{"sales", report, "Sheet2", "", "people", sheetRow("name") + sheetRow("Ann")},
		after:  `<mergeCells><mergeCell ref="B1:C1"/><mergeCell ref="B4:B5"/></mergeCells>`,
	}.String())
	contains(t, remarks(f.load(transfer.Options{}, path)), "sheet sales: line 1", "title", "totals", "B4")
	equal(t, f.counts(), map[string]int{"sales": 4, "people": 1})
	equal(t, f.rows("sales"), "'Oslo',1 'Oslo',2 'Rome',NULL 'Bern',NULL")
	named := transfer.Options{Sheet: sheet.Options{Table: "staff"}}
	f.refuses(named, path, "several sheets", "--tables")
	named.Filter = stage.Filter{Include: []string{"people"}}
	f.load(named, path)
	equal(t, f.rows("staff"), "'Ann'")
}

func TestBadWorkbooks(t *testing.T) {
	f := newFixture(t)
	for cell, message := range map[string]string{
		`<c><f>1+1</f></c>`:                   "sheet s: row 2, column 1: the formula has no saved result",
		`<c><f>1+1</f><v>0</v></c>`:           "no saved result",
		numberCell(0, "1.10101199003072E+17"): "lost its last digits",
		numberCell(0, "4111111111111110"):     "lost its last digits",
		numberCell(1, "60"):                   "formatted as a date",
		`<c t="s"><v>7</v></c>`:               "damaged",
		`<c><v>1</c`:                          "damaged",
		`<c><v>1</v></x>`:                     "damaged",
		"<c/>" + strings.Repeat("<a>", 200):   "nested too deeply",
		`<c r="ZZZZ2"><v>1</v></c>`:           "damaged",
	} {
		b := book{settings: `<calcPr fullCalcOnLoad="1"/>`, sheets: []string{"s", sheetRow("a") + sheetRow(cell)}}
		f.refuses(transfer.Options{}, f.file("t.xlsx", b.String()), message)
	}
	long := book{sheets: []string{"s", sheetRow("a") + sheetRow(strings.Repeat("x", 5<<20))}}
	f.refuses(transfer.Options{}, f.file("t.xlsx", long.String()), "a cell than 4 MB")
	f.refuses(transfer.Options{}, f.file("t.xlsx", book{sheets: []string{"s", ""}}.String()), "empty")
}

func TestWorkbookRoundTrip(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("t.sql", `
		CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, s TEXT, d DECIMAL(30,4), x DOUBLE, day DATE, at DATETIME(6), span TIME(3), b BLOB, j JSON);
		INSERT INTO t VALUES
			(1, '=1+1', 12.5, 0.1, '2025-01-31', '2025-01-31 23:59:59.999', '100:00:01.5', 0x00ff, '{"a": 1}'),
			(2, '', -0.0001, 1e20, '1899-12-31', '2025-01-31 10:00:00.000001', '-01:00:00', '', 'null'),
			(3, ' a\r\n\0_x0041\0_x0041_x0042_<&> ', NULL, 1e-300, '0000-00-00', '9999-12-31 23:59:59', NULL, NULL, NULL),
			(4, '\\N', 0, 1.234567890123e17, '1900-03-01', '1970-01-01', '00:00:00', NULL, NULL),
			(18446744073709551615, '007', 12345678901234567890.1234, 0.30000000000000004, '9999-12-31', NULL, NULL, NULL, NULL);
		CREATE TABLE u (a TEXT, b TEXT); INSERT INTO u VALUES (NULL, NULL), ('a', 'b'), ('b', 'a'), ('NULL', '');
		CREATE TABLE v (id BIGINT); INSERT INTO v VALUES (1), (9007199254740993);`))
	before := f.export()
	var out bytes.Buffer
	source := must(export.Open(t.Context(), f.db.Catalog(), nil))
	defer source.Close()
	check(t, source.Workbook(t.Context(), &out))
	path := f.file("all.xlsx", out.String())
	f.load(transfer.Options{Existing: transfer.Replace}, path)
	equal(t, f.export(), before)

	fresh := newFixture(t)
	fresh.load(transfer.Options{Filter: stage.Filter{Include: []string{"v"}}}, path)
	equal(t, fresh.rows("v"), "1 9007199254740993")

	opened := must(excelize.OpenReader(&out))
	defer opened.Close()
	equal(t, must(opened.GetCellFormula("t", "B2")), "")
	equal(t, must(opened.GetRows("t"))[1][:5], []string{"1", "=1+1", "12.5000", "0.1", "2025-01-31"})
	equal(t, must(opened.GetCellType("t", "A6")), excelize.CellTypeInlineString)
}

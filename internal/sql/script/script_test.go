package script_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/sql/script"
)

// split returns each statement as "line:column text", and the error last.
func split(r io.Reader) []string {
	var out []string
	for in := script.NewReader(r); ; {
		st, err := in.Next()
		if errors.Is(err, io.EOF) {
			return out
		}
		if err != nil {
			return append(out, err.Error())
		}
		text := fmt.Sprintf("%d:%d %s", st.Line, st.Column, st.Text)
		if !st.Terminated {
			text += " (open)"
		}
		out = append(out, text)
	}
}

var splitCases = []struct {
	in   string
	want []string
}{
	{"", nil},
	{" ;; -- only a comment", nil},
	{"a; b;\n c", []string{"1:1 a", "1:4 b", "2:2 c (open)"}},
	{`a ';' "\";" 'it''s;' ` + "`;\\`; b;", []string{`1:1 a ';' "\";" 'it''s;' ` + "`;\\`", "1:28 b"}},
	{"-- it's\n# a;\n/* b;\n' */ c /* ; */ d;", []string{"4:6 c /* ; */ d"}},
	{"--\u00a0it's\n\u3000a;\u00a0", []string{"2:2 a"}},
	{"a --1; b;", []string{"1:1 a --1", "1:8 b"}},
	{"/*/ ; */ a;", []string{"1:10 a"}},
	{"名字; b;", []string{"1:1 名字", "1:5 b"}},
	{"/*M!999999\\- enable the sandbox mode */\n/*!40101 SET a='*/;' */;", []string{"2:1 /*!40101 SET a='*/;' */"}},
	{"a /*!99999 it's; */; /*M!999990 \" /* ' */ ; */ b;", []string{"1:1 a /*!99999 it's; */", "1:22 /*M!999990 \" /* ' */ ; */ b"}},
	{"a /*!99999 /* b */;", []string{"line 1: the input ends inside a comment"}},
	{"DELIMITER ;;\na; b;;\ndelimiter $$\nc$$\nDELIMITER ;\nd;", []string{"2:1 a; b", "4:1 c", "6:1 d"}},
	{"DELIMITER //\na /* // */ //\n", []string{"2:1 a /* // */"}},
	{"a (\ndelimiter int);", []string{"1:1 a (\ndelimiter int)"}},
	{"a\r\n'b\r\nc';\r\nd;", []string{"1:1 a\n'b\nc'", "4:1 d"}},
	{"a '\xff\x00';", []string{"1:1 a '\xff\x00'"}},
	{"a;\nb\n'c;\n", []string{"1:1 a", "line 3: the input ends before the quote ' is closed"}},
	{"'a\\", []string{"line 1: the input ends before the quote ' is closed"}},
	{"\n/* a", []string{"line 2: the input ends inside a comment"}},
	{"DELIMITER \n", []string{"line 1: DELIMITER needs the text that is to end statements"}},
}

func TestReader(t *testing.T) {
	for _, c := range splitCases {
		if got := split(strings.NewReader(c.in)); !slices.Equal(got, c.want) {
			t.Errorf("%q:\n got %q\nwant %q", c.in, got, c.want)
		}
	}
}

func TestReaderOfADumpSeesQuotesInAllVersionComments(t *testing.T) {
	const text = "a /*!80016 '*/;' */"
	reader := script.NewReader(strings.NewReader(text + ";"))
	reader.RunAllVersions()
	if st, err := reader.Next(); err != nil || st.Text != text {
		t.Fatalf("got %q, %v", st.Text, err)
	}
}

func TestReaderTakesFilesAsSaved(t *testing.T) {
	const clean = "-- note\nINSERT '名\n字';\nb;\n"
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := split(strings.NewReader(clean))
	for name, text := range map[string]string{
		"mark":     "\uFEFF" + clean,
		"CRLF":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM),
	} {
		if got := split(strings.NewReader(text)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	got := split(strings.NewReader(utf16(unicode.LittleEndian, unicode.IgnoreBOM)))
	if len(got) != 1 || !strings.Contains(got[0], "UTF-16 without a byte-order mark") {
		t.Errorf("UTF-16 without a mark: got %q", got)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestReaderRefusesAnEndlessStatement(t *testing.T) {
	_, err := script.NewReader(io.MultiReader(strings.NewReader("a '"), endless{})).Next()
	if !errors.Is(err, fault.ErrLimit) {
		t.Fatalf("got %v", err)
	}
}

func TestReaderReportsAFailedRead(t *testing.T) {
	for _, head := range []string{"", "a; b"} {
		got := split(io.MultiReader(strings.NewReader(head), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if len(got) == 0 || got[len(got)-1] != io.ErrUnexpectedEOF.Error() {
			t.Errorf("after %q: got %q", head, got)
		}
	}
}

func TestBuffer(t *testing.T) {
	var b script.Buffer
	for _, step := range []struct {
		line, want string
		pending    bool
	}{
		{"-- note", "", false},
		{"a; b 'c;", "1 a|", true},
		{"';", "1 b 'c;\n'|", false},
		{"/* d", "", true},
		{"*/", "", false},
		{"DELIMITER //", "", false},
		{"e; f//", "1 e; f|", false},
	} {
		done, err := b.Add(step.line)
		got := ""
		for _, st := range done {
			got += fmt.Sprintf("%d %s|", st.Line, st.Text)
		}
		if err != nil || got != step.want || b.Pending() != step.pending {
			t.Fatalf("%q: got %q, pending %v, %v", step.line, got, b.Pending(), err)
		}
	}
}

func TestLexer(t *testing.T) {
	lex := script.NewLexer("a.`b``c` /* x */ /*!50605 1.5e-3,*/ /*!50705 y */ 0x1F 1a .5 'd''\\n\\%' -- e\n\"f")
	var got []string
	for tok := lex.Next(); tok.Kind != script.End; tok = lex.Next() {
		got = append(got, fmt.Sprint(tok.Kind, " ", tok.Value()))
	}
	want := []string{"1 a", "5 .", "2 b`c", "4 1.5e-3", "5 ,", "1 0x1F", "1 1a", "4 .5", "3 d'\n\\%", `6 "f`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWithoutVersionsKeepsOffsetsAndStrings(t *testing.T) {
	got := script.WithoutVersions("a /*!80016 b '/*!80016' */ /*M!110400 c */ /*M!999999 d */")
	if want := "a /*!      b '/*!80016' */ /*M!       c */ /*M!999999 d */"; got != want {
		t.Errorf("got %q", got)
	}
}

// FuzzReader checks that statements do not depend on how the input is cut up.
func FuzzReader(f *testing.F) {
	for _, c := range splitCases {
		f.Add(c.in)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = "\n" + text + strings.Repeat(" ", 300) + text
		whole := split(strings.NewReader(text))
		if bytewise := split(iotest.OneByteReader(strings.NewReader(text))); !slices.Equal(whole, bytewise) {
			t.Fatalf("whole %q, byte by byte %q", whole, bytewise)
		}
		for lex := script.NewLexer(text); lex.Peek().Kind != script.End; {
			lex.Next().Value()
		}
	})
}

package frontend_test

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// A transcript under testdata has a statement on each line that starts with
// "> ", then its output. Lines that start with # are comments. Those under
// testdata/mariadb must also be what MariaDB gives, with errors of the same numbers.
var update = flag.Bool("update", false, "rewrite the transcripts with relkey's output")

func openEngine(t testing.TB, url, namespace string) *frontend.Engine {
	t.Helper()
	return frontend.NewEngine(tabletest.Connect(t, url, namespace))
}

// output returns what a statement gives, in the form of a transcript.
func output(t testing.TB, s *frontend.Session, text string) string {
	r, err := s.Run(t.Context(), script.Text(text))
	if err != nil {
		return fmt.Sprintf("error: %v\n", err)
	}
	defer r.Close()
	var out strings.Builder
	for _, notice := range r.Notices {
		out.WriteString("notice: " + notice + "\n")
	}
	if r.Columns == nil {
		return out.String() + affected(text, r.Affected)
	}
	var cells []string
	for _, c := range r.Columns {
		cells = append(cells, c.Name)
	}
	for {
		out.WriteString(line(cells))
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			return out.String()
		} else if err != nil {
			return fmt.Sprintf("error: %v\n", err)
		}
		for i, v := range row {
			cells[i] = v.String()
		}
	}
}

func line(cells []string) string { return strings.TrimRight(strings.Join(cells, " | "), " ") + "\n" }

var writeVerb = regexp.MustCompile(`(?i)^(INSERT|REPLACE|UPDATE|DELETE)`)

func affected(text string, n int64) string {
	if !writeVerb.MatchString(text) {
		return ""
	}
	return fmt.Sprintf("affected: %d\n", n)
}

func mariaDBOutput(t *testing.T, c *sql.Conn, text string) (string, error) {
	if writeVerb.MatchString(text) && !strings.Contains(text, "RETURNING") {
		r, err := c.ExecContext(t.Context(), text)
		if err != nil {
			return "error\n", err
		}
		return affected(text, must(r.RowsAffected())), nil
	}
	rows, err := c.QueryContext(t.Context(), text)
	if err != nil {
		return "error\n", err
	}
	defer rows.Close()
	cells := must(rows.Columns())
	if len(cells) == 0 {
		return "", nil
	}
	var out strings.Builder
	out.WriteString(line(cells))
	targets := make([]any, len(cells))
	for i := range targets {
		targets[i] = &cell{&cells[i]}
	}
	for rows.Next() && rows.Scan(targets...) == nil {
		out.WriteString(line(cells))
	}
	if rows.Err() != nil {
		return "error\n", rows.Err()
	}
	return out.String(), nil
}

// failure runs a statement to its end, and returns its error.
func failure(t *testing.T, s *frontend.Session, text string) error {
	r, err := s.Run(t.Context(), script.Text(text))
	if err != nil {
		return err
	}
	defer r.Close()
	for err == nil {
		_, err = r.Next()
	}
	return err
}

type cell struct{ text *string }

func (c *cell) Scan(src any) error {
	text := sql.NullString{}
	err := text.Scan(src)
	if *c.text = text.String; !text.Valid {
		*c.text = "NULL"
	}
	return err
}

// replay runs each statement of a transcript, and returns the new transcript.
func replay(t *testing.T, path string, run func(string) string, normalize func(string) string) string {
	var whole strings.Builder
	for _, block := range regexp.MustCompile(`(?m)^[>#].*\n(?:[^>#\n].*\n)*|\n`).FindAllString(string(must(os.ReadFile(path))), -1) {
		head, want, _ := strings.Cut(block, "\n")
		got := ""
		if text, ok := strings.CutPrefix(head, "> "); ok {
			got = run(text)
		}
		if normalize != nil && got != normalize(want) {
			t.Errorf("%s\n%sbut the transcript has\n%s", head, got, want)
		}
		whole.WriteString(head + "\n" + got)
	}
	return whole.String()
}

// salt finds the end of a partition's hash tag, which depends on the namespace.
var salt = regexp.MustCompile(`(:\d+/\d+)\.\w+}`)

func TestTranscripts(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			on := func(t *testing.T, url string) func(string) string {
				db := tabletest.Open(t, url)
				s, namespace := frontend.NewEngine(db).Session(), db.Space().Namespace()
				t.Cleanup(s.Close)
				return func(text string) string {
					return strings.ReplaceAll(salt.ReplaceAllString(output(t, s, text), "$1.salt}"), namespace, "ns")
				}
			}
			if *update {
				if err := os.WriteFile(path, []byte(replay(t, path, on(t, "mem:"), nil)), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			servertest.Each(t, func(t *testing.T, url string) {
				replay(t, path, on(t, url), func(want string) string { return want })
			})
		})
	}
}

func TestTranscriptsAreMariaDBs(t *testing.T) {
	errorText, notices := regexp.MustCompile(`(?m)^error: .*`), regexp.MustCompile(`(?m)^notice: .*\n`)
	for _, path := range must(filepath.Glob("testdata/mariadb/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			database := servertest.MariaDB(t)
			c := must(database.Open(t).Conn(t.Context()))
			defer c.Close()
			s := frontend.NewEngine(tabletest.Open(t, "mem:")).Session()
			defer s.Close()
			replay(t, path,
				func(text string) string {
					out, wantErr := mariaDBOutput(t, c, text)
					if err := sqltest.SameNumber(failure(t, s, text), wantErr); err != nil {
						t.Errorf("> %s\n%v", text, err)
					}
					return strings.ReplaceAll(out, database.Name, "ns")
				},
				func(want string) string {
					return notices.ReplaceAllString(errorText.ReplaceAllString(want, "error"), "")
				})
		})
	}
}

func transcriptStatements() []string {
	var statements []string
	for _, path := range must(filepath.Glob("testdata/*/*.txt")) {
		for line := range strings.Lines(string(must(os.ReadFile(path)))) {
			if text, ok := strings.CutPrefix(line, "> "); ok {
				statements = append(statements, text)
			}
		}
	}
	return statements
}

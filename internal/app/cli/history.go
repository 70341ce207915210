package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"

	"github.com/relkey/relkey/internal/sql/script"
)

// history keeps the shell's statements in a file, one to a line. It is a
// convenience: the shell works on when the file cannot be used.
type history struct {
	editor *liner.State
	path   string
}

func loadHistory(editor *liner.State) *history {
	path, chosen := os.LookupEnv("RELKEY_HISTORY")
	if home, err := os.UserHomeDir(); !chosen && err == nil {
		path = filepath.Join(home, ".relkey_history")
	}
	data, _ := os.ReadFile(path)
	for line := range bytes.Lines(data) {
		editor.AppendHistory(strings.TrimSuffix(string(line), "\n"))
	}
	return &history{editor, path}
}

// add appends to the file, so that shells open together lose nothing.
func (h *history) add(statement script.Statement) {
	entry := oneLine(statement.Text) + ";"
	h.editor.AppendHistory(entry)
	if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(entry + "\n")
		_ = file.Close()
	}
}

// oneLine returns SQL that means the same, without comments or line ends.
func oneLine(sql string) string {
	var b strings.Builder
	lexer, end := script.NewLexer(sql), 0
	for token := lexer.Next(); token.Kind != script.End; token = lexer.Next() {
		if token.Offset > end && b.Len() > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(escapeLineEnds.Replace(token.Text))
		end = token.End()
	}
	return b.String()
}

// escapeLineEnds passes over an escaped backslash, which escapes nothing itself.
var escapeLineEnds = strings.NewReplacer(`\\`, `\\`, "\\\n", `\n`, "\n", `\n`)

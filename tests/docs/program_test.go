//go:build unix

package docs

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	importLine = regexp.MustCompile(`(?m)^import .*$`)
	serverURL  = regexp.MustCompile(`"` + localhost.String())
)

func (b block) isStatements() bool { return b.language == "go" && b.attribute == "" }

// buildProgram compiles the Go blocks of all pages into one program, which runs
// those of the page that its argument names.
func buildProgram(t *testing.T, pages []*page) string {
	frame, err := os.ReadFile("testdata/program.go.txt")
	if err != nil {
		t.Fatal(err)
	}
	var source, imports strings.Builder
	for _, p := range pages {
		fmt.Fprintf(&source, "func init() { pages[%q] = func(ctx context.Context, db *relkey.DB) {\n", p.name)
		scopes := 0
		for _, b := range p.blocks {
			if !b.isStatements() {
				continue
			}
			for _, line := range importLine.FindAllString(b.text, -1) {
				imports.WriteString(line + "\n")
			}
			opened, err := writeStatements(&source, p.name, b)
			if err != nil {
				t.Fatalf("%s, the block at line %d: %v", p.name, b.line, err)
			}
			scopes += opened
		}
		source.WriteString(strings.Repeat("}", scopes) + "}}\n")
	}
	dir := t.TempDir()
	files := map[string]string{
		"main.go": string(frame) + source.String(),
		// The frame imports the packages that are used by name.
		"imports.go": "package main\n" + strings.ReplaceAll(imports.String(), `import "`, `import _ "`),
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	program := filepath.Join(dir, "program")
	build := exec.Command("go", "build", "-gcflags=-e", "-ldflags=-w", "-o", program, filepath.Join(dir, "main.go"), filepath.Join(dir, "imports.go"))
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("the manual's Go code does not compile: %v\n%s", err, out)
	}
	return program
}

// writeStatements copies a block, and adds what a manual leaves out: each
// variable is used, and err is checked. A declaration opens a scope, so that it
// may repeat a name; the result is the number of those.
func writeStatements(out *strings.Builder, page string, b block) (scopes int, err error) {
	text := importLine.ReplaceAllString(b.text, "")
	text = serverURL.ReplaceAllString(text, `os.Getenv("RELKEY_URL") + "`)
	text = "package main; func _() {" + text + "}"
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	if err != nil {
		return 0, err
	}
	for _, statement := range file.Decls[0].(*ast.FuncDecl).Body.List {
		start, end := positions.Position(statement.Pos()), positions.Position(statement.End())
		assignment, assigns := statement.(*ast.AssignStmt)
		if assigns && assignment.Tok == token.DEFINE {
			out.WriteString("{\n")
			scopes++
		}
		fmt.Fprintf(out, "//line %s:%d\n%s", page, b.line+start.Line-min(b.line, 1), text[start.Offset:end.Offset])
		for i := 0; assigns && i < len(assignment.Lhs); i++ {
			switch name, _ := assignment.Lhs[i].(*ast.Ident); {
			case name == nil || name.Name == "_":
			case name.Name == "err":
				out.WriteString("; must(err)")
			default:
				out.WriteString("; _ = " + name.Name)
			}
		}
		out.WriteString("\n")
	}
	return scopes, nil
}

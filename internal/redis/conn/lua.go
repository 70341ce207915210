package conn

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const includeDirective = "-- include:"

// Lua assembles the script in the named file; the ".lua" may be left out. A line
// "-- include: NAME" becomes the text of NAME.lua in the same directory the first
// time, and nothing after that. Blank lines and lines that hold only a comment
// are dropped, so scripts must not use long strings or block comments.
func Lua(fsys fs.FS, name string) (string, error) {
	a := assembler{fsys: fsys, dir: path.Dir(name)}
	err := a.include(strings.TrimSuffix(path.Base(name), ".lua"))
	return a.text.String(), err
}

// MustLua is Lua for files embedded in the program, where a failure is a bug.
func MustLua(fsys fs.FS, name string) string {
	source, err := Lua(fsys, name)
	if err != nil {
		panic(err)
	}
	return source
}

type assembler struct {
	fsys       fs.FS
	dir        string
	open, done []string
	text       strings.Builder
}

func (a *assembler) include(name string) error {
	if slices.Contains(a.open, name) {
		return fmt.Errorf("scripts include each other: %s -> %s", strings.Join(a.open, " -> "), name)
	}
	if slices.Contains(a.done, name) {
		return nil
	}
	source, err := fs.ReadFile(a.fsys, path.Join(a.dir, name+".lua"))
	if err != nil {
		return fmt.Errorf("assembling a script: %w", err)
	}
	a.open = append(a.open, name)
	err = a.expand(string(source))
	a.open, a.done = a.open[:len(a.open)-1], append(a.done, name)
	return err
}

func (a *assembler) expand(source string) error {
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		if name, ok := strings.CutPrefix(line, includeDirective); ok {
			if err := a.include(strings.TrimSpace(name)); err != nil {
				return err
			}
		} else if line != "" && !strings.HasPrefix(line, "--") {
			a.text.WriteString(line + "\n")
		}
	}
	return nil
}

package conn

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Lua assembles the script in the named file; the ".lua" may be left out. A line
// "-- include: NAME" becomes the text of NAME.lua in the same directory the first
// time, and nothing after that. Blank lines and lines that hold only a comment
// are dropped, so scripts must not use long strings or block comments.
func Lua(fsys fs.FS, name string) (string, error) {
	var text strings.Builder
	done := map[string]bool{}
	// A chain is a file's name behind those of the files that include it.
	var include func(chain []string) error
	include = func(chain []string) error {
		file := chain[len(chain)-1]
		if slices.Index(chain, file) < len(chain)-1 {
			return fmt.Errorf("scripts include each other: %s", strings.Join(chain, " -> "))
		} else if done[file] {
			return nil
		}
		done[file] = true
		source, err := fs.ReadFile(fsys, path.Join(path.Dir(name), file+".lua"))
		for line := range strings.Lines(string(source)) {
			line = strings.TrimSpace(line)
			if other, ok := strings.CutPrefix(line, "-- include:"); ok {
				err = cmp.Or(err, include(append(chain, strings.TrimSpace(other))))
			} else if line != "" && !strings.HasPrefix(line, "--") {
				text.WriteString(line + "\n")
			}
		}
		return err
	}
	err := include([]string{strings.TrimSuffix(path.Base(name), ".lua")})
	return text.String(), err
}

// MustLua is Lua for files embedded in the program, where a failure is a bug.
func MustLua(fsys fs.FS, name string) string {
	source, err := Lua(fsys, name)
	if err != nil {
		panic(err)
	}
	return source
}

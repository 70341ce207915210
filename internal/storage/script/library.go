package script

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/outbox"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// library is the lua directory and what packages index, changelog, lock and outbox add to it, without comments
// and with its constants inlined.
type library struct {
	// definitions are the top-level locals of the plain files, by name.
	definitions map[string]string
	// templates has main.lua, the express lanes, and the fields that table.lua defines.
	templates *template.Template
}

var (
	constantName    = regexp.MustCompile(`\b[A-Z][A-Z_]+\b`)
	definitionStart = regexp.MustCompile(`(?m)^local (?:function )?(\w+)`)
	commentLine     = regexp.MustCompile(`(?m)^\s*--.*\n`)
	templateName    = regexp.MustCompile(`^(main|table|express_\w+)\.lua$`)
)

var loadLibrary = sync.OnceValues(func() (*library, error) {
	lib := &library{definitions: foldDefinitions(), templates: template.New("")}
	upkeep, err := index.Library()
	if err != nil {
		return nil, err
	}
	for _, source := range []string{upkeep, changelog.Library, lock.Library, outbox.Library} {
		if err := lib.define(preprocess(source)); err != nil {
			return nil, err
		}
	}
	return lib, lib.read(luaFiles, "lua/*.lua")
})

// read adds the files that match a pattern.
func (lib *library) read(files fs.FS, pattern string) error {
	names, err := fs.Glob(files, pattern)
	if err != nil {
		return err
	}
	for _, name := range names {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		source := preprocess(string(data))
		if templateName.MatchString(path.Base(name)) {
			_, err = lib.templates.New(path.Base(name)).Parse(source)
		} else {
			err = lib.define(source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// preprocess removes comments and inlines constants.
func preprocess(source string) string {
	source = commentLine.ReplaceAllString(strings.ReplaceAll(source, "\r", ""), "")
	return constantName.ReplaceAllStringFunc(source, inline)
}

// define cuts a file into its top-level definitions. All files share one set of names.
func (lib *library) define(source string) error {
	starts := definitionStart.FindAllStringSubmatchIndex(source, -1)
	for i, at := range starts {
		end := len(source)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name := source[at[2]:at[3]]
		if lib.definitions[name] != "" {
			return fmt.Errorf("the Lua files define %s twice", name)
		}
		lib.definitions[name] = source[at[0]:end]
	}
	return nil
}

// foldDefinitions returns the collation's table of case folds, and a pattern for the characters in it.
func foldDefinitions() map[string]string {
	var folds, leads strings.Builder
	seen := map[byte]bool{}
	for f := range value.Folds() {
		fmt.Fprintf(&folds, "%c=%c,%c;", f.Rune, f.Weight, f.Lower)
		lead := string(f.Rune)[0]
		if !seen[lead] {
			seen[lead] = true
			fmt.Fprintf(&leads, `\%d`, lead)
		}
	}
	return map[string]string{
		"FOLD_TABLE":   "local FOLD_TABLE = " + quote(folds.String()) + "\n",
		"FOLD_PATTERN": `local FOLD_PATTERN = '[` + leads.String() + `][\128-\191]+'` + "\n",
	}
}

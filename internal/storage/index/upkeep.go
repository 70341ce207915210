package index

import (
	"embed"
	"strings"
	"sync"
	"text/template"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Each file is a template named after its kind. Its body is Lua functions, and it
// defines "move", the statement that calls them. mirror.lua defines one under the name of each kind of mirror.
//
//go:embed lua/upkeep/*.lua
var upkeepFiles embed.FS

var upkeepTemplates = sync.OnceValue(func() map[schema.Kind]*template.Template {
	out := map[schema.Kind]*template.Template{}
	for _, kind := range schema.DeclaredKinds() {
		out[kind] = template.Must(template.ParseFS(upkeepFiles, "lua/upkeep/"+string(kind)+".lua"))
	}
	return out
})

var mirrorTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.ParseFS(upkeepFiles, "lua/upkeep/mirror.lua"))
})

// Change is what a "move" template knows of its index. Its strings are Lua expressions.
// In scope are the rows `old` and `new`, their primary key `id`, and the entries `was` and `is`:
// the key where each value has one, else the member where that gives the order, and else the
// stored value. For a list column they are the stored lists.
type Change struct {
	// Slot numbers the table and Number the index, for a refusal.
	Slot, Number int
	// Key names an index that has one key, and Member stands for the row in it.
	Key, Member string
	// Value is the first column of `new`, as stored.
	Value string
	// Class is that of the first column.
	Class keys.Class
	// ElementKey is set for a list column. It names the key of the variable `element`.
	ElementKey string
	// CopyLeft is set if rows can share an entry. It tells whether one that shares that of `old` is left.
	CopyLeft string
	// Dropping is set if entries are only removed.
	Dropping bool
}

// Move returns the Lua statement that moves a row's entry in an index of a declared kind, or in a mirror.
func Move(kind schema.Kind, change Change) (string, error) {
	var code strings.Builder
	file, name := upkeepTemplates()[kind], "move"
	if file == nil {
		file, name = mirrorTemplate(), string(kind)
	}
	err := file.ExecuteTemplate(&code, name, change)
	// A checkout on Windows may have other line ends.
	return strings.ReplaceAll(code.String(), "\r", ""), err
}

// Library returns the Lua functions that those statements call.
func Library() (string, error) {
	var code strings.Builder
	for _, kind := range schema.DeclaredKinds() {
		if err := upkeepTemplates()[kind].Execute(&code, nil); err != nil {
			return "", err
		}
	}
	err := mirrorTemplate().Execute(&code, nil)
	return code.String(), err
}

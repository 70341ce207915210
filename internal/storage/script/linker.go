// Package script generates the Lua that reads and writes tables. It sends nothing.
//
// Redis runs a script's whole text on each call, making a closure of every function in
// it, and the embedded engine compiles it each time too. So a script holds only what its
// operations reach on its tables, which Link finds as a linker would:
//
//   - It starts from the operations' entry points, such as op_insert, and adds each top-level
//     local of the lua directory that the code so far mentions.
//   - A mention of t.x asks for the field x of each table's descriptor. table.lua has a
//     template for each field, which turns the table's definition into straight code.
//   - A foreign key's action may add a further table, and its fields further functions.
//   - main.lua is the frame around it all, and an express lane may go in front; see lanes.go.
//
// So in the Lua files a descriptor is always called t, strings have single quotes, comments
// have lines of their own, and definitions cannot be mutually recursive. The numbers that Go
// and Lua share are in protocol.go; Link puts them in the place of their names.
package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Table is a table, or one of its partitions, with what its definition alone does not say.
type Table struct {
	Def  *schema.Table
	Keys *keys.Table
	// RevisionField is the field of the ##version hash that guards it.
	RevisionField string
	// Clock and ClockField locate the head of its change log. They are empty if it keeps none.
	Clock, ClockField string
	// LogSettings are those of changelog.Log.
	LogSettings []string
	// Neighbours are the revision fields of the tables on the other ends of its foreign keys.
	Neighbours []string
	// Hidden tables are being filled or emptied, and users cannot name them.
	Hidden bool
	// Frozen says why it cannot be written now, or is nil.
	Frozen error
	// Features is the result of FeaturesOf.
	Features Features
	// Uniques are the unique indexes that hold values, in the order that numbers them.
	Uniques []*schema.Index
	// Parents are its foreign keys, and Children those that refer to it.
	Parents, Children []*schema.Reference
	// Physical has the pending columns as columns. It is nil unless they have indexes.
	Physical *Table
}

func (t *Table) physical() *Table { return cmp.Or(t.Physical, t) }

// Request says what a script must do.
type Request struct {
	// Tables are those that its operations name.
	Tables []*Table
	Uses   Routine
	// Only is the index that OpIndex, OpUnindex or OpFilter works on.
	Only *schema.Index
	// Weights asks for the whole tables of collations; see collation.go.
	Weights bool
	// Related finds the other end of a foreign key, and says if it cannot be used now.
	Related func(*schema.Table) (*Table, error)
}

// Link returns a script's source and its tables: the request's, then those that cascades may reach.
func Link(r Request) (source string, tables []*Table, err error) {
	lib, err := loadLibrary()
	if err != nil {
		return "", nil, err
	}
	r.Tables = slices.Clone(r.Tables)
	l := &linker{Request: r, lib: lib, linked: map[string]*linked{}, fields: []string{"revision"}}
	source = l.link()
	return source, l.Tables, l.err
}

// linker assembles one script.
type linker struct {
	Request
	lib *library
	// linked has the definitions by name, and order has each after those that it needs.
	linked map[string]*linked
	order  []*linked
	// fields are the descriptor's fields that they mention.
	fields []string
	err    error
}

type linkedTable struct {
	Slot   int
	Fields []string
	// rendered counts the linker's fields that have been looked at for this table.
	rendered int
}

// frame is what main.lua is filled with.
type frame struct {
	Express, Library, Operations string
	Tables                       []linkedTable
	// Resumes is set if the lane may have answered some of the batches.
	Resumes bool
	// Logs is set if changes go to the tables' logs, and Large for a step of a large write.
	Logs, Large bool
}

func (l *linker) link() string {
	f := frame{Operations: l.entryPoints("op_", 'a'-1), Resumes: l.Uses&ExpressRow != 0}
	lane := l.lane()
	if lane != "" {
		f.Express = l.render(lane, l.describe(0))
		l.need(nil, f.Express)
	}
	inLane := len(l.order)
	l.need(nil, f.Operations)
	f.Logs, f.Large = l.describe(0).Log() != "", l.Uses&OpLarge != 0
	if f.Logs {
		l.need(nil, "each_change(note_change) append_logs() t.blocked")
	}
	f.Tables = l.describeTables()
	f.Express, f.Library = scoped(l.order[:inLane])+f.Express, scoped(l.order[inLane:])
	return unindented(l.render("main.lua", f))
}

func (l *linker) render(name string, data any) string {
	var code strings.Builder
	err := l.lib.templates.ExecuteTemplate(&code, name, data)
	l.err = cmp.Or(l.err, err)
	return code.String()
}

// entryPoints lists the routines in use whose names have a prefix, each keyed by its code less base.
func (l *linker) entryPoints(prefix string, base byte) string {
	var list strings.Builder
	for i, name := range routineNames {
		r := Routine(1 << i)
		if l.Uses&r != 0 && strings.HasPrefix(name, prefix) {
			fmt.Fprintf(&list, "[%d] = %s,", r.Code()-base, name)
		}
	}
	return list.String()
}

// need adds the definitions that code mentions, each after those that it needs itself.
// user is the definition that the code belongs to, if any.
func (l *linker) need(user *linked, code string) {
	for name, field := range mentions(code) {
		if field {
			if !slices.Contains(l.fields, name) {
				l.fields = append(l.fields, name)
			}
			continue
		}
		if known := l.linked[name]; known != nil {
			if known != user && known.user != user {
				known.user = nil
			}
			continue
		}
		definition := l.lib.definitions[name]
		if definition == "" {
			definition = l.collation(name)
		}
		if name == "ADDERS" {
			definition = "local ADDERS = {" + l.entryPoints("add_", 0) + "}\n"
		}
		if definition != "" {
			d := &linked{name: name, text: definition, user: user}
			l.linked[name] = d
			l.need(d, definition)
			l.order = append(l.order, d)
		}
	}
}

// describeTables renders each field that is needed for each table, until that
// brings up no further fields or tables.
func (l *linker) describeTables() []linkedTable {
	var out []linkedTable
	for progress := true; progress && l.err == nil; {
		progress = false
		for i := range l.Tables {
			if i == len(out) {
				out = append(out, linkedTable{Slot: i + 1})
			}
			for t := &out[i]; t.rendered < len(l.fields); t.rendered++ {
				progress = true
				field := l.fields[t.rendered]
				code := l.render(field, l.describe(i))
				if code != "" {
					t.Fields = append(t.Fields, field+" = "+code)
					l.need(nil, code)
				}
			}
		}
	}
	return out
}

// slot returns the number of a table that a cascade may write to.
func (l *linker) slot(t *Table) int {
	l.err = cmp.Or(l.err, t.Frozen)
	at := slices.IndexFunc(l.Tables, func(linked *Table) bool { return linked.Def == t.Def })
	if at < 0 {
		at = len(l.Tables)
		l.Tables = append(l.Tables, t)
	}
	return at + 1
}

// other returns a table whose keys the script reads for a foreign key.
func (l *linker) other(t *schema.Table) *Table {
	related, err := l.Related(t)
	l.err = cmp.Or(l.err, err)
	return related
}

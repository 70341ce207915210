package store

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
)

// Redis runs a script's whole text on each call, making a closure of every
// function in it, and the embedded engine compiles it each time too. So a script
// holds only what its operations reach on its tables.

//go:embed lua/*.lua
var luaFiles embed.FS

// routine is a set of the script's entry points.
type routine uint32

const (
	opInsert routine = 1 << iota
	opUpdate
	opDelete
	opRead
	opCheck
	opMerge
	opReserve
	opSweep
	opIndex
	opUnindex
	opPurge
	opUnlink
	opRaise
	opFillPending
	opAdvance
	opPad
	addExact
	addSingle
	addDouble
	// expressRow is no entry point: it puts express_row.lua in front.
	expressRow

	readOnly = opRead | opCheck | expressRow
	// stepwise routines work on many rows for few arguments.
	stepwise = opSweep | opIndex | opUnindex | opPurge | opFillPending | opPad
)

var routineNames = [...]string{
	"op_insert", "op_update", "op_delete", "op_read", "op_check", "op_merge", "op_reserve", "op_sweep",
	"op_index", "op_unindex", "op_purge", "op_unlink", "op_raise", "op_fill_pending", "op_advance", "op_pad",
	"add_exact", "add_single", "add_double",
}

// code returns the letter that stands for a single routine in the arguments.
func (r routine) code() byte { return byte('a' + bits.TrailingZeros32(uint32(r))) }

type scriptKey struct {
	first  *table
	others string
	uses   routine
	// only is the index that opIndex or opUnindex works on.
	only *schema.Index
}

// script is a linked script. Its tables are those that operations name, then
// those that cascades may reach.
type script struct {
	*conn.Joiner
	tables []*table
}

func (v *View) script(tables []*table, uses routine, only *schema.Index) (*script, error) {
	key := scriptKey{first: tables[0], uses: uses, only: only}
	for _, t := range tables[1:] {
		key.others += t.field + "\x00"
	}
	v.mu.RLock()
	link := v.scripts[key]
	v.mu.RUnlock()
	if link == nil {
		v.mu.Lock()
		if link = v.scripts[key]; link == nil {
			link = sync.OnceValues((&linker{view: v, uses: uses, only: only, tables: slices.Clone(tables)}).link)
			v.scripts[key] = link
		}
		v.mu.Unlock()
	}
	return link()
}

// library is the lua directory, cut into its top-level definitions.
type library struct {
	chunks map[string]string
	// The templates are the files of the same names.
	main, table, expressInsert, expressRow, expressUpdate *template.Template
}

var (
	commentLine = regexp.MustCompile(`(?m)^\s*--.*\n`)
	chunkStart  = regexp.MustCompile(`(?m)^local (?:function )?(\w+)`)
)

var loadLibrary = sync.OnceValues(func() (*library, error) {
	lib := &library{chunks: constants()}
	entries, err := fs.ReadDir(luaFiles, "lua")
	for _, entry := range entries {
		data, _ := fs.ReadFile(luaFiles, "lua/"+entry.Name())
		source := commentLine.ReplaceAllString(strings.ReplaceAll(string(data), "\r", ""), "")
		switch entry.Name() {
		case "main.lua":
			lib.main, err = template.New("main").Parse(source)
		case "table.lua":
			lib.table, err = template.New("table").Parse(source)
		case "express_insert.lua":
			lib.expressInsert, err = template.New("express_insert").Parse(source)
		case "express_row.lua":
			lib.expressRow, err = template.New("express_row").Parse(source)
		case "express_update.lua":
			lib.expressUpdate, err = template.New("express_update").Parse(source)
		default:
			lib.cut(source)
		}
		if err != nil {
			break
		}
	}
	return lib, err
})

func (lib *library) cut(source string) {
	starts := chunkStart.FindAllStringSubmatchIndex(source, -1)
	for i, at := range starts {
		end := len(source)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		lib.chunks[source[at[2]:at[3]]] = source[at[0]:end]
	}
}

// constants returns the definitions that come from Go.
func constants() map[string]string {
	var folds, leads strings.Builder
	seen := map[byte]bool{}
	for f := range value.Folds() {
		fmt.Fprintf(&folds, "%c=%c,%c;", f.Rune, f.Weight, f.Lower)
		if lead := string(f.Rune)[0]; !seen[lead] {
			seen[lead] = true
			fmt.Fprintf(&leads, `\%d`, lead)
		}
	}
	out := map[string]string{}
	for name, text := range map[string]string{
		"MAX_ROWS":     fmt.Sprint(MaxRows),
		"FETCH_BYTES":  fmt.Sprint(fetchBytes),
		"MAX_DEPTH":    fmt.Sprint(MaxDepth),
		"FOLD_TABLE":   quote(folds.String()),
		"FOLD_PATTERN": `'[` + leads.String() + `][\128-\191]+'`,
	} {
		out[name] = "local " + name + " = " + text + "\n"
	}
	return out
}

// linker assembles one script.
type linker struct {
	view   *View
	uses   routine
	only   *schema.Index
	tables []*table

	lib    *library
	text   strings.Builder
	linked map[string]bool
	fields []string
	err    error
}

type linkedTable struct {
	Slot   int
	Fields []string
	// rendered counts the linker's fields that have been looked at for this table.
	rendered int
}

func (l *linker) link() (*script, error) {
	if l.lib, l.err = loadLibrary(); l.err != nil {
		return nil, l.err
	}
	l.linked, l.fields = map[string]bool{}, []string{"revision"}
	var express strings.Builder
	if lane := l.lane(); lane != nil {
		l.err = errors.Join(lane.Execute(&express, l.describe(0)), l.err)
		l.need(express.String())
	}
	head := l.text.String() + express.String()
	l.text.Reset()
	operations := l.entryPoints("op_", 'a'-1)
	l.need(operations)
	tables := l.describeTables()
	var source strings.Builder
	if l.err == nil {
		l.err = l.lib.main.Execute(&source, struct {
			Express, Library, Operations string
			Tables                       []linkedTable
			Resumes                      bool
		}{head, l.text.String(), operations, tables, l.uses&expressRow != 0})
	}
	text := unindented(source.String())
	s := conn.NewScript(text)
	if l.uses&^readOnly == 0 {
		s = conn.NewReadScript(text)
	} else if l.view.job != nil {
		s = conn.NewScript(asJobStep(text))
	}
	revisions := each(l.tables, func(t *table) string { return t.Revision })
	return &script{l.view.conn.Joiner(s, l.tables[0].guards, revisions), l.tables}, l.err
}

// lane returns the express lane that the script starts with, or nil.
func (l *linker) lane() *template.Template {
	switch {
	case l.uses&expressRow != 0:
		return l.lib.expressRow
	case l.expressInserts():
		return l.lib.expressInsert
	case l.expressUpdates():
		return l.lib.expressUpdate
	}
	return nil
}

// entryPoints lists the routines in use whose names have a prefix, each keyed by its code less base.
func (l *linker) entryPoints(prefix string, base byte) string {
	var list strings.Builder
	for i, name := range routineNames {
		if r := routine(1 << i); l.uses&r != 0 && strings.HasPrefix(name, prefix) {
			fmt.Fprintf(&list, "[%d] = %s,", r.code()-base, name)
		}
	}
	return list.String()
}

// need adds the definitions that code mentions, each after those that it needs itself.
func (l *linker) need(code string) {
	for name, field := range mentions(code) {
		if field {
			if !slices.Contains(l.fields, name) {
				l.fields = append(l.fields, name)
			}
			continue
		}
		chunk := l.lib.chunks[name]
		if name == "ADDERS" {
			chunk = "local ADDERS = {" + l.entryPoints("add_", 0) + "}\n"
		}
		if chunk != "" && !l.linked[name] {
			l.linked[name] = true
			l.need(chunk)
			l.text.WriteString(chunk)
		}
	}
}

// describeTables renders each field that is needed for each table, until that
// brings up no further fields or tables.
func (l *linker) describeTables() []linkedTable {
	var out []linkedTable
	for progress := true; progress && l.err == nil; {
		progress = false
		for i := range l.tables {
			if i == len(out) {
				out = append(out, linkedTable{Slot: i + 1})
			}
			for t := &out[i]; t.rendered < len(l.fields); t.rendered++ {
				progress = true
				var code strings.Builder
				field := l.fields[t.rendered]
				if err := l.lib.table.ExecuteTemplate(&code, field, l.describe(i)); err != nil {
					l.err = err
				}
				if code.Len() > 0 {
					t.Fields = append(t.Fields, field+" = "+code.String())
					l.need(code.String())
				}
			}
		}
	}
	return out
}

// slot returns the number of a table that a cascade may write to.
func (l *linker) slot(t *table) int {
	if t.Frozen {
		l.err = t.busy()
	}
	if !slices.Contains(l.tables, t) {
		l.tables = append(l.tables, t)
	}
	return slices.Index(l.tables, t) + 1
}

// other returns a table whose keys the script reads for a foreign key: if it is
// partitioned, then its partition in the script's slot.
func (l *linker) other(t *schema.Table) *table {
	own := l.view.tables[t]
	if own.Busy {
		l.err = own.busy()
	}
	if part := l.tables[0].Table.Part; part > 0 {
		return own.parts[part-1]
	}
	return own
}

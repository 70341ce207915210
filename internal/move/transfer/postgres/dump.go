// Package postgres stages PostgreSQL's tables, from a plain dump or from a live
// server. Both go through one reader of DDL and one mapping of types.
package postgres

import (
	"bufio"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Reader stages the tables of one database, which may come in several files.
type Reader struct {
	set    *stage.Set
	tables map[stage.Name]*table
	order  []*table
	types  map[string]*userType
	// ignoresCase has an entry for each nondeterministic collation.
	ignoresCase map[stage.Name]bool
	// sequences holds the next value of each sequence.
	sequences map[string]uint64
	// dropped lists the tables that were dropped, and with no Table the schemas.
	dropped map[stage.Name]bool
	// droppedAll is set by DROP DATABASE.
	droppedAll bool
	// schema is where a name without one belongs, and database what psql's
	// \connect chose, if it is not the first to have tables.
	schema, database string
	zones            zones
	// moneyScale has the decimals of money, which only a live server tells.
	moneyScale []int

	lexer   *lexer
	source  string
	decoded bool
}

// NewReader returns a Reader that fills set.
func NewReader(set *stage.Set) *Reader {
	zone := set.Zone.Location()
	return &Reader{
		set: set, zones: zones{initial: zone, session: zone},
		tables: map[stage.Name]*table{}, types: map[string]*userType{}, ignoresCase: map[stage.Name]bool{},
		sequences: map[string]uint64{}, dropped: map[stage.Name]bool{},
	}
}

// Read stages one file. It reports whether the file lacks the comment with which
// pg_dump closes what it has begun.
func (r *Reader) Read(file *input.File) (unfinished bool, err error) {
	r.source, r.decoded = file.Name, file.Decoded
	err = r.run(file.Reader)
	return r.lexer.unfinished, err
}

func (r *Reader) run(in *bufio.Reader) error {
	r.lexer = &lexer{in: in, line: 1}
	for {
		var err error
		switch first := r.lexer.next(); {
		case first.kind == end:
			return stage.AtLine(first.line, r.lexer.err)
		case first.kind == command:
			r.command(first.text)
		case first.is("insert"):
			err = stage.AtLine(first.line, r.insert(first))
		case !first.is(";"):
			var c *cursor
			if c, err = r.statement(first); err == nil {
				err = r.execute(c)
			}
			err = stage.AtLine(first.line, err)
		}
		if err != nil {
			return err
		}
	}
}

// maxTokens bounds one row of an INSERT, and any other statement.
const maxTokens = 1 << 20

// statement reads up to the semicolon. One inside brackets, or inside a
// function's BEGIN ATOMIC, does not count.
func (r *Reader) statement(first token) (*cursor, error) {
	var previous token
	blocks := 0
	tokens, _, err := r.readUntil(nil, first, func(t token) bool {
		switch {
		case t.is("atomic") && previous.is("begin"), blocks > 0 && t.is("case"):
			blocks++
		case blocks > 0 && t.is("end"):
			blocks--
		}
		previous = t
		return t.is(";") && blocks == 0
	})
	return &cursor{tokens}, err
}

// readUntil appends the tokens from t up to one, outside brackets, that stop accepts.
func (r *Reader) readUntil(tokens []token, t token, stop func(token) bool) ([]token, token, error) {
	for depth := 0; depth > 0 || !stop(t); t = r.lexer.next() {
		switch {
		case t.kind == end:
			return nil, t, r.cutOff()
		case len(tokens) == maxTokens:
			return nil, t, fault.New(fault.ErrLimit, "a statement or a row has more than %d words", maxTokens)
		}
		depth += nesting(t)
		tokens = append(tokens, t)
	}
	return tokens, t, nil
}

func (r *Reader) cutOff() error {
	if r.lexer.err != nil {
		return r.lexer.err
	}
	return fault.New(fault.ErrInvalid, "the file ends inside a statement; is it truncated?")
}

// command follows psql into another database, and lists the files that it would read.
func (r *Reader) command(line string) {
	name, argument, _ := strings.Cut(line, " ")
	switch name {
	case "c", "connect":
		if _, named, ok := strings.Cut(argument, "dbname="); ok {
			argument = named
		}
		if len(r.order) > 0 {
			r.database = strings.Trim(argument, `"'; `)
		}
		r.schema = ""
		r.zones.reset()
	case "i", "ir", "include", "include_relative", "copy":
		r.set.Skip("psql command", `\`+line)
	}
}

// tableName takes the name of a table, and completes it.
func (r *Reader) tableName(c *cursor) stage.Name {
	qualified := len(c.rest) > 1 && c.rest[1].is(".")
	name := c.name()
	if !qualified {
		name.Schema = r.schema
	}
	if r.database != "" {
		name.Schema = strings.TrimSuffix(r.database+"."+name.Schema, ".")
	}
	return name
}

// harmless starts the statements that say nothing about tables or rows.
var harmless = []string{
	"begin", "start", "grant", "revoke", "analyze", "vacuum", "reset", "lock", "refresh", "security", "reindex", "cluster", "checkpoint", "alter",
}

func (r *Reader) execute(c *cursor) error {
	whole := *c
	var err error
	switch {
	case c.accept("create"):
		err = r.create(c)
	case c.accept("alter table"):
		err = r.alterTable(c)
	case c.accept("alter type"):
		r.alterType(c)
	case c.accept("alter sequence"):
		r.sequence(c)
	case c.accept("drop"):
		r.drop(c)
	case c.accept("truncate"), !c.has("where") && c.accept("delete from"):
		err = r.truncate(c)
	case c.accept("copy"):
		err = r.copyIn(c)
	case c.accept("comment on"):
		r.comment(c)
	case c.accept("set"):
		err = r.setting(c)
	case c.acceptAny("reset all", "reset timezone", "reset time zone") != "":
		r.zones.reset()
	case c.acceptAny("commit", "end") != "":
		r.zones.local = nil
	case c.accept("select"):
		err = r.selectCall(c)
	case c.accept("do"):
		r.set.Skip("DO block", r.source+" line "+strconv.Itoa(whole.peek().line))
	case c.acceptAny(harmless...) == "":
		err = errNotRun
	}
	if err == errNotRun { //nolint:errorlint // it is never wrapped
		return r.refuse(&whole)
	}
	return err
}

// errNotRun marks a statement that changes tables in a way that import cannot follow.
var errNotRun = fault.New(fault.ErrUnsupported, "not run")

func (r *Reader) refuse(c *cursor) error {
	return r.set.Reject(stage.NotRun(r.source, c.peek().line, c.String()))
}

// objectKinds are what CREATE makes besides tables, indexes, types and sequences.
var objectKinds = []string{
	"view", "materialized view", "function", "procedure", "aggregate", "trigger", "event trigger", "rule", "policy", "foreign table", "extension",
}

func (r *Reader) create(c *cursor) error {
	c.accept("or replace")
	temporary := c.acceptAny("temporary", "temp") != ""
	c.acceptAny("unlogged", "constraint", "recursive")
	switch {
	case c.accept("table") && !temporary:
		return r.createTable(c)
	case c.accept("index"):
		return r.createIndex(c, false)
	case c.accept("unique index"):
		return r.createIndex(c, true)
	case c.accept("type"):
		r.createType(c)
	case c.accept("domain"):
		r.createDomain(c)
	case c.accept("collation"):
		r.createCollation(c)
	case c.accept("sequence"):
		r.sequence(c)
	default:
		if kind := c.acceptAny(objectKinds...); kind != "" {
			c.accept("if not exists")
			r.set.Skip(kind, c.name().String())
		}
	}
	return nil
}

// drop never removes a live table by itself: it lets the dump's own definition replace it.
func (r *Reader) drop(c *cursor) {
	switch {
	case c.accept("database"):
		r.droppedAll = true
	case c.accept("schema"):
		c.accept("if exists")
		for _, item := range c.items() {
			r.dropped[stage.Name{Schema: shortSchema(item.take().text)}] = true
		}
	case c.accept("table"):
		c.accept("if exists")
		for _, item := range c.items() {
			name := r.tableName(item)
			if t := r.tables[name]; t != nil && t.parent == nil {
				r.set.Remove(t.Table)
			}
			delete(r.tables, name)
			r.dropped[name] = true
		}
	}
}

func (r *Reader) truncate(c *cursor) error {
	c.accept("table")
	for _, item := range c.items() {
		item.accept("only")
		t, err := r.target(r.tableName(item))
		if err != nil {
			return err
		}
		t.Clear()
		t.Dropped = t.Dropped || t.Borrowed
	}
	return nil
}

func (r *Reader) setting(c *cursor) error {
	local := c.acceptAny("session", "local") == "local"
	if c.accept("time zone") {
		return r.zones.set(c, local)
	}
	name := strings.ToLower(c.take().text)
	c.acceptAny("=", "to")
	switch setting := c.peek().text; name {
	case "timezone":
		return r.zones.set(c, local)
	case "relkey_money_scale":
		r.moneyScale = c.modifiers()
	case "standard_conforming_strings":
		r.lexer.backslashes = !truths[strings.ToLower(setting)]
	case "search_path":
		r.schema = shortSchema(setting)
	case "client_encoding":
		return r.useEncoding(strings.ToLower(setting))
	}
	return nil
}

func (r *Reader) useEncoding(name string) error {
	if r.decoded || name == "unicode" || name == "sql_ascii" {
		return nil
	}
	declared, err := charset.Lookup(name)
	if declared.Encoding != nil {
		r.lexer.in, r.decoded = bufio.NewReader(declared.Reader(r.lexer.in, r.lexer.line)), true
	}
	return err
}

// selectCall follows setval and a change of time zone, and lists large objects.
func (r *Reader) selectCall(c *cursor) error {
	if c.has("into") {
		return errNotRun
	}
	function := c.name().Table
	var arguments []string
	for _, item := range c.group() {
		argument, _ := evaluate(item.rest, 0)
		arguments = append(arguments, argument.Text)
	}
	switch {
	case function == "lo_create" && len(arguments) == 1:
		r.set.Skip("large object", arguments[0])
	case function == "set_config" && len(arguments) == 3 && strings.EqualFold(arguments[0], "timezone"):
		return r.zones.set(&cursor{[]token{{kind: text, text: arguments[1]}}}, truths[arguments[2]])
	case function == "setval" && len(arguments) > 1:
		if last, err := strconv.ParseUint(arguments[1], 10, 63); err == nil {
			if len(arguments) == 2 || truths[arguments[2]] {
				last++
			}
			r.sequences[sequenceKey(arguments[0])] = last
		}
	}
	return nil
}

// sequence reads CREATE and ALTER SEQUENCE.
func (r *Reader) sequence(c *cursor) {
	c.acceptAny("if not exists", "if exists")
	r.sequenceOptions(sequenceKey(r.tableName(c).String()), c)
}

func (r *Reader) sequenceOptions(key string, c *cursor) {
	for !c.done() {
		switch c.acceptAny("start with", "start", "restart with", "increment by", "increment") {
		case "":
			c.take()
		case "increment by", "increment":
			if step, ok := c.integer(); ok && step != 1 {
				r.set.Note("sequence %s steps by %d; AUTO_INCREMENT steps by 1", key, step)
			}
		default:
			if start, ok := c.integer(); ok && start > 0 {
				r.sequences[key] = uint64(start)
			}
		}
	}
}

func (r *Reader) comment(c *cursor) {
	kind := c.acceptAny("table", "column")
	name := c.until("is")
	if !c.accept("is") || c.peek().kind != text || kind == "" {
		return
	}
	column := ""
	if n := len(name.rest); kind == "column" && n > 2 {
		column, name.rest = name.rest[n-1].text, name.rest[:n-2]
	}
	switch t := r.tables[r.tableName(name)]; {
	case t == nil:
	case kind == "table":
		t.Def.Comment = c.peek().text
	case t.Column(column) != nil:
		t.Column(column).Comment = c.peek().text
	}
}

// Finish completes the definitions, once every file is read.
func (r *Reader) Finish() {
	for _, t := range r.order {
		r.finishTable(t)
	}
}

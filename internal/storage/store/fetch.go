package store

// A fetch is bounded in bytes as well as in rows, so the functions here return the
// leading rows of those asked for, and at least one.
//
// A script can stop once it has read fetchBytes, and a pipeline of plain commands
// cannot. But the script costs the server three times as much. So a pipeline serves where
// the declared types keep its rows small, and also, for a query, where the table's latest
// rows and a random sample of the next ones are small.

import (
	"context"
	_ "embed" // For the script.
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/script"
)

const (
	// scriptRows and fetchBytes bound what one call of a script reads.
	scriptRows = 1000
	fetchBytes = script.FetchBytes
	// pipelineBytes is the most that the declared types may allow the rows of a pipeline.
	pipelineBytes = 64 << 20
	// fewRows need no sample, which would cost a page one more round trip.
	fewRows = 100
	// A sample has one row in sampleStride.
	sampleStride = 32
	// modestRow is the size up to which rows are trusted to a pipeline.
	modestRow = 32 << 10
	// smallRow is the least size that measure notes.
	smallRow = 1 << 10
)

//go:embed lua/apart/fetch.lua
var fetchSource string

var fetchScript = conn.NewReadScript(fetchSource)

// widestRow returns the most bytes that a table's types allow a row.
func widestRow(t *schema.Table) (total int) {
	for _, c := range t.Columns {
		total += widestValue(c.Type)
	}
	return total
}

func widestValue(typ value.Type) int {
	const widestScalar = 72
	switch {
	case !typ.Kind().IsString() || typ.Base == value.TypeUUID || typ.Base == value.TypePoint:
		return widestScalar
	case len(typ.Members) > 0:
		return len(strings.Join(typ.Members, ","))
	case typ.Length == 0:
		return value.MaxSize
	case typ.Base == value.TypeChar || typ.Base == value.TypeVarChar:
		return utf8.UTFMax * typ.Length
	}
	return min(typ.Length, value.MaxSize)
}

// mayBeLarge reports whether n rows could be too much for a pipeline.
func (t *table) mayBeLarge(n int) bool { return n > pipelineBytes/t.widest }

// affordable cuts a number of rows to what fits a fetch, going by the latest one.
func (t *table) affordable(n int) int {
	// Asking for more than a script will read lets smaller rows be noticed at once.
	const generosity = 4
	if size := int(t.rowBytes.Load()); size > smallRow {
		return min(n, max(generosity*fetchBytes/size, 1))
	}
	return n
}

// measure notes the size of fetched rows: the mean, or that of the last, which may have ended the fetch.
func (t *table) measure(rows []schema.Row) {
	if len(rows) == 0 || !t.mayBeLarge(scriptRows) {
		return
	}
	total, last := 0, 0
	for _, row := range rows {
		last = rowBytes(row)
		total += last
	}
	// Callers on all cores read it, so it is written only when it changes.
	size := int64(max(total/len(rows), last, smallRow))
	if t.rowBytes.Load() != size {
		t.rowBytes.Store(size)
	}
}

func rowBytes(row schema.Row) (size int) {
	for _, v := range row {
		size += v.Size()
	}
	return size
}

// InFull calls a function that reads leading items until it has read them all.
func InFull[In, Out any](items []In, leading func([]In) ([]Out, error)) ([]Out, error) {
	all, err := leading(items)
	for err == nil && len(all) < len(items) {
		var more []Out
		more, err = leading(items[len(all):])
		all = append(all, more...)
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

// rowReader reads the leading rows of one partition's keys.
type rowReader func(ctx context.Context, part *table, keys []schema.Row) ([]schema.Row, error)

// readParts hands each partition its keys, and returns the rows before the first that is unread.
func (t *table) readParts(
	ctx context.Context, keys []schema.Row, partOf func(schema.Row) *table, read rowReader,
) ([]schema.Row, error) {
	if t.parts == nil {
		return read(ctx, t, keys)
	}
	// spread leaves nil for an unread row, so a row that is absent needs a pointer.
	readShare := func(ctx context.Context, part *table, share []schema.Row) ([]*schema.Row, error) {
		rows, err := read(ctx, part, share)
		pointers := make([]*schema.Row, len(rows))
		for i := range rows {
			pointers[i] = &rows[i]
		}
		return pointers, err
	}
	found, err := spread(ctx, keys, partOf, readShare)
	if err != nil {
		return nil, err
	}
	if end := slices.Index(found, nil); end >= 0 {
		found = found[:end]
	}
	return mapped(found, func(row *schema.Row) schema.Row { return *row }), nil
}

func mapped[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// assurance says how sure a fetch must be to stay small.
type assurance bool

const (
	// likely suits queries, whose speed matters.
	likely assurance = false
	// certain suits long jobs.
	certain assurance = true
)

// readPlain reads the leading rows of a plain table, with nil for each that has no key.
func (v *View) readPlain(
	ctx context.Context, arena *schema.Arena, t *table, probes []schema.Row, small assurance,
) ([]schema.Row, error) {
	rows, err := v.readKeys(ctx, arena, t, probes, small)
	if !errors.Is(err, errUnkeyed) {
		return rows, err
	}
	byScript := func(ctx context.Context, part *table, share []schema.Row) ([]schema.Row, error) {
		return v.readScripted(ctx, part, part.Table.Primary, mapped(share, part.Table.KeyOf))
	}
	return t.readParts(ctx, probes, t.partOf, byScript)
}

// readKeys is readPlain without a look at ##rows.
func (v *View) readKeys(
	ctx context.Context, arena *schema.Arena, t *table, probes []schema.Row, small assurance,
) ([]schema.Row, error) {
	// The embedded engine holds all its rows in this process anyway, and its Lua is slow.
	pipelined := len(probes) <= 1 || !t.mayBeLarge(len(probes)) || v.conn.Embedded()
	if !pipelined && small == likely {
		var err error
		pipelined, err = v.seemSmall(ctx, t, probes)
		if err != nil {
			return nil, err
		}
	}
	if pipelined {
		return v.readPipelined(ctx, arena, t, probes)
	}
	return t.readParts(ctx, probes[:min(len(probes), scriptRows)], t.partOf, v.readBounded)
}

// seemSmall reports whether the table's latest rows, and a sample of these, are of modest size.
func (v *View) seemSmall(ctx context.Context, t *table, probes []schema.Row) (bool, error) {
	if latest := t.rowBytes.Load(); latest == 0 || latest > modestRow {
		return false, nil
	}
	if len(probes) <= fewRows {
		return true, nil
	}
	var sample []schema.Row
	for chunk := range slices.Chunk(probes, sampleStride) {
		sample = append(sample, chunk[rand.N(len(chunk))])
	}
	rows, err := t.readParts(ctx, sample, t.partOf, v.readBounded)
	large := func(row schema.Row) bool { return rowBytes(row) > modestRow }
	return len(rows) == len(sample) && !slices.ContainsFunc(rows, large), err
}

func (v *View) readPipelined(
	ctx context.Context, arena *schema.Arena, t *table, probes []schema.Row,
) ([]schema.Row, error) {
	if len(probes) == 0 {
		return nil, nil
	}
	var cmds []rueidis.Completed
	var rowKeys []string
	if t.Table.Layout == schema.Columns {
		cmds = mapped(probes, func(probe schema.Row) rueidis.Completed { return v.cellsCommand(t.partOf(probe), probe) })
	} else {
		rowKeys = t.rowKeys(probes)
	}
	replies, err := v.readWithRows(ctx, t.ownersOf(probes), cmds, rowKeys)
	rows := arena.Rows(len(probes))
	for i := 0; err == nil && i < len(rows); i++ {
		rows[i], err = t.partOf(probes[i]).decodeRow(arena, &replies[i], probes[i])
	}
	return rows, err
}

// ownersOf returns the table, or those of its partitions that have some rows.
func (t *table) ownersOf(probes []schema.Row) (owners []*table) {
	for _, probe := range probes {
		if part := t.partOf(probe); !slices.Contains(owners, part) {
			owners = append(owners, part)
		}
	}
	return owners
}

// rowKeys returns the keys of rows that are one key each, as parts of one string.
func (t *table) rowKeys(probes []schema.Row) []string {
	var all strings.Builder
	names, key := make([]string, len(probes)), make([]byte, 0, 96)
	for i, probe := range probes {
		key = t.partOf(probe).keys.Row().AppendKey(key[:0], probe)
		if i == 0 {
			all.Grow(len(probes) * min(len(key)+4, 96))
		}
		all.Write(key)
		names[i] = all.String()[all.Len()-len(key):]
	}
	return names
}

// fetchArguments returns those of fetch.lua, and the number of texts that it gives for a row.
func (t *table) fetchArguments(probes []schema.Row, clock *readings) (args []string, width int) {
	command := "GET"
	var words []string
	switch t.Table.Layout {
	case schema.Hash:
		command, width = "HMGET", len(t.fields)
		words = slices.Concat(t.fields, t.rowKeys(probes))
	case schema.Columns:
		command, width = "MGET", len(t.keys.Cells())
		words = slices.Concat(mapped(probes, t.cellKeys)...)
	default:
		width = 1
		words = t.rowKeys(probes)
	}
	head := []string{t.field, t.Revision, strconv.Itoa(fetchBytes), command, strconv.Itoa(width)}
	reading := []string{"", "", "0"}
	if clock.snapshot != nil {
		reading = clock.words()
	}
	return slices.Concat(head, reading, words), width
}

// readBounded reads the leading rows of a plain table or partition with fetch.lua.
func (v *View) readBounded(ctx context.Context, t *table, probes []schema.Row) ([]schema.Row, error) {
	clock := v.readingsFor(ctx, t)
	args, width := t.fetchArguments(probes, &clock)
	reply, err := v.conn.Run(ctx, fetchScript, t.guards, args)
	switch {
	case conn.Code(err) == "WRONGTYPE":
		return nil, fault.New(fault.ErrDamaged, "%v", err).InTable(t.Table.Name())
	case err != nil:
		return nil, err
	case !reply.IsArray():
		if err := v.confirmStale(ctx, t); err != nil {
			return nil, err
		}
		return v.readBounded(conn.FromPrimary(ctx), t, probes)
	}
	texts, _ := reply.ToArray()
	texts, err = clock.takeFrom(ctx, texts)
	if errors.Is(err, errBehind) {
		return v.readBounded(conn.FromPrimary(ctx), t, probes)
	}
	rows := make([]schema.Row, len(texts)/width)
	for i := 0; err == nil && i < len(rows); i++ {
		rows[i], err = t.decodeStored(nil, texts[i*width:(i+1)*width], probes[i])
	}
	return rows, err
}

// readScripted reads the leading rows of a table or partition with its own script, which
// follows unique keys, passes over expired rows, and notices a row whose key has gone.
func (v *View) readScripted(
	ctx context.Context, t *table, ix *schema.Index, tuples []schema.Row,
) ([]schema.Row, error) {
	tuples = tuples[:min(len(tuples), scriptRows)]
	if len(tuples) == 0 {
		return nil, nil
	}
	flags := byte(script.FlagReturn)
	if len(tuples) > 1 && len(tuples) > fetchBytes/t.widest {
		flags |= script.FlagBounded
	}
	b, clock := v.newBatch(len(tuples)), v.readingsFor(ctx, t)
	clock.addTo(b, t)
	for _, tuple := range tuples {
		b.begin(script.OpRead, t, flags)
		b.putTarget(t, ix, tuple)
	}
	b.markExpress()
	replies, err := b.runOwn(ctx, nil)
	if err == nil {
		replies, err = clock.takeFrom(ctx, replies)
	}
	if errors.Is(err, errBehind) {
		return v.readScripted(conn.FromPrimary(ctx), t, ix, tuples)
	} else if err != nil {
		return nil, err
	}
	rows := make([]schema.Row, 0, len(tuples))
	for i, tuple := range tuples {
		if statusOf(&replies[i]) == script.ReplyUnread {
			return rows, nil
		}
		row, err := t.decodeLookup(&replies[i], ix, tuple)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// decodeLookup reads what script.OpRead has found for a key, and refuses a row that has lost any of its own.
func (t *table) decodeLookup(reply *rueidis.RedisMessage, ix *schema.Index, key schema.Row) (schema.Row, error) {
	if statusOf(reply) == script.ReplyGone {
		return nil, t.goneError(ix, key)
	}
	row, err := t.decodeRead(reply)
	if err != nil {
		return nil, err
	}
	return row, t.checkCells(row)
}

// statusOf returns a reply that is a number, or else 0.
func statusOf(reply *rueidis.RedisMessage) int64 {
	if !reply.IsInt64() {
		return 0
	}
	status, _ := reply.AsInt64()
	return status
}

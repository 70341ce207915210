package store

import (
	"cmp"
	"context"
	_ "embed" // For the script.
	"math"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
)

//go:embed lua/apart/inspect.lua
var inspectSource string

var (
	lookScript     = conn.NewReadScript(inspectSource)
	mendScript     = conn.NewScript(inspectSource)
	mendStepScript = conn.NewScript(asJobStep(inspectSource))
)

// inspectWork bounds one call of inspect.lua, in commands and members read, to about a millisecond.
const inspectWork = 200

// Command is the words of one command.
type Command []string

// Cell is a text that may be absent.
type Cell struct {
	Text    string
	Present bool
}

// Reading is the reply to a Command, flattened.
type Reading struct {
	Cells []Cell
	// WrongType is set, and there are no cells, if the key has another type.
	WrongType bool
}

// First returns the first cell, which is absent if there is none.
func (r Reading) First() Cell {
	if len(r.Cells) == 0 {
		return Cell{}
	}
	return r.Cells[0]
}

// Inspection is reads that happen at one moment.
type Inspection struct {
	Reads []Command
	// Members is about how many members the reads return beyond one each.
	Members int
	// Plain says that the replies are small and not nested, and that the reads are only one
	// or need not be of one moment after all.
	Plain bool
	// Seen is filled in by Look.
	Seen []Reading
	// Fix is what Mend writes, and Mended whether it did.
	Fix    []Command
	Mended bool
}

// Look runs the reads of each inspection, in calls of bounded work, provided that
// t's definition is current.
func (v Upkeep) Look(ctx context.Context, t *schema.Table, all []*Inspection) error {
	_, err := v.inspect(ctx, t, lookScript, all, math.MaxInt)
	return err
}

// LookLeading is Look that stops once it has read a few megabytes. It returns how many inspections it has made.
// Those that are Plain cost less if they come first.
func (v Upkeep) LookLeading(ctx context.Context, t *schema.Table, all []*Inspection) (int, error) {
	own, err := v.bound(t)
	if err != nil {
		return 0, err
	}
	plain := 0
	for plain < len(all) && all[plain].Plain {
		plain++
	}
	if plain > 0 {
		done, err := v.lookPlainly(ctx, own, all[:plain])
		if err != nil {
			return 0, err
		} else if !done {
			plain = 0
		}
	}
	scripted, err := v.inspect(ctx, t, lookScript, all[plain:], fetchBytes)
	return plain + scripted, err
}

// Mend writes the Fix of each inspection whose reads still give what was Seen.
func (v Upkeep) Mend(ctx context.Context, t *schema.Table, all []*Inspection) error {
	if own := v.tables[t]; own != nil && own.Frozen && len(all) > 0 {
		return own.busy()
	}
	if v.oldFormat && len(all) > 0 {
		return ErrOldFormat
	}
	_, err := v.inspect(ctx, t, mendScript, all, math.MaxInt)
	mended := slices.ContainsFunc(all, func(in *Inspection) bool { return in.Mended })
	if own := v.tables[t]; mended && !own.Hidden {
		// The log cannot say what a repair has changed.
		err = cmp.Or(err, own.log.Break(ctx))
	}
	return err
}

// inspect runs a script for the inspections until their readings fill room bytes.
func (v *View) inspect(
	ctx context.Context, t *schema.Table, script *conn.Script, all []*Inspection, room int,
) (done int, _ error) {
	own, err := v.bound(t)
	for err == nil && len(all) > 0 && room > 0 {
		args, n := []string{own.field, own.Revision}, 0
		for work := 0; n < len(all) && work < inspectWork; n++ {
			in := all[n]
			args = in.appendTo(args, script == mendScript)
			work += commandWork(in.Reads) + 2*commandWork(in.Fix) + in.Members
		}
		var reply rueidis.RedisMessage
		if reply, err = v.runInspect(ctx, own, script, args); err != nil {
			return done, err
		} else if !reply.IsArray() {
			ctx, err = conn.FromPrimary(ctx), v.confirmStale(ctx, own)
			continue
		}
		results, _ := reply.ToArray()
		for i := range results {
			all[i].take(&results[i])
			room -= all[i].seenBytes()
		}
		all, done = all[len(results):], done+len(results)
	}
	return done, err
}

func (in *Inspection) seenBytes() (size int) {
	for _, reading := range in.Seen {
		for _, cell := range reading.Cells {
			size += len(cell.Text)
		}
	}
	return size
}

func (v *View) runInspect(ctx context.Context, t *table, script *conn.Script, args []string) (rueidis.RedisMessage, error) {
	if v.job == nil || script != mendScript {
		return v.conn.Run(ctx, script, t.guards, args)
	}
	return v.job.step(ctx, t, func(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
		return v.conn.Run(ctx, mendStepScript, t.guards, args)
	}, args)
}

// commandWork counts commands, and long ones as several.
func commandWork(commands []Command) (work int) {
	const wordsPerCommand = 4
	for _, words := range commands {
		work += 1 + len(words)/wordsPerCommand
	}
	return work
}

func (in *Inspection) appendTo(args []string, mend bool) []string {
	var writes []Command
	expected := ""
	if mend {
		writes, expected = in.Fix, in.digest()
	}
	args = append(args, strconv.Itoa(len(in.Reads)), strconv.Itoa(len(writes)), expected)
	for _, commands := range [][]Command{in.Reads, writes} {
		for _, words := range commands {
			args = appendList(args, words)
		}
	}
	return args
}

func (in *Inspection) digest() string {
	var cells []Cell
	for _, reading := range in.Seen {
		if cells = append(cells, reading.Cells...); reading.WrongType {
			cells = append(cells, Cell{}, Cell{})
		}
	}
	return digest(len(cells), func(i int) (string, bool) { return cells[i].Text, cells[i].Present })
}

func (in *Inspection) take(result *rueidis.RedisMessage) {
	if !result.IsArray() {
		in.Mended, _ = result.AsBool()
		return
	}
	readings, _ := result.ToArray()
	in.Seen = make([]Reading, len(readings))
	for i := range readings {
		if in.Seen[i].WrongType = !readings[i].IsArray(); in.Seen[i].WrongType {
			continue
		}
		in.Seen[i].Cells = cellsOf(&readings[i])
	}
}

// Entry is a row's entry in an index, with its score in every kind of sorted set.
type Entry keys.Entry

// Entries returns the entries that a row should have in an index.
func (v Upkeep) Entries(t *schema.Table, ix *schema.Index, row schema.Row) []Entry {
	var out []Entry
	for _, e := range index.Entries(v.Keys(t), ix, row) {
		out = append(out, Entry(e))
	}
	return out
}

// form is the entry's Type, or "bit" for one bit of a string.
func (e Entry) form() string {
	if keys.Entry(e).IsBit() {
		return "bit"
	}
	return e.Type
}

// Read returns the command whose reading Found and Matches take.
func (e Entry) Read() Command {
	switch e.form() {
	case "bit":
		return Command{"GETBIT", e.Key, e.Member}
	case "string":
		return Command{"GET", e.Key}
	case "hash":
		return Command{"HGET", e.Key, e.Field}
	case "set":
		return Command{"SISMEMBER", e.Key, e.Member}
	default:
		return Command{"ZSCORE", e.Key, e.Member}
	}
}

// Found reports whether the entry's key has its member.
func (e Entry) Found(r Reading) bool {
	switch cell := r.First(); e.form() {
	case "string", "hash":
		return cell.Present && cell.Text == e.Member
	case "set", "bit":
		return cell.Text == "1"
	default:
		return cell.Present
	}
}

// Matches is Found, with the right score too.
func (e Entry) Matches(r Reading) bool {
	if e.Type != "zset" {
		return e.Found(r)
	}
	got, err := strconv.ParseFloat(r.First().Text, 64)
	want, _ := strconv.ParseFloat(e.Score, 64)
	return err == nil && got == want
}

// Add returns the command that writes the entry.
func (e Entry) Add() Command {
	switch e.form() {
	case "bit":
		return Command{"SETBIT", e.Key, e.Member, "1"}
	case "string":
		return Command{"SET", e.Key, e.Member}
	case "hash":
		return Command{"HSET", e.Key, e.Field, e.Member}
	case "set":
		return Command{"SADD", e.Key, e.Member}
	default:
		return Command{"ZADD", e.Key, e.Score, e.Member}
	}
}

// Remove returns the command that takes the entry away.
func (e Entry) Remove() Command {
	switch e.form() {
	case "bit":
		return Command{"SETBIT", e.Key, e.Member, "0"}
	case "string":
		return Command{"UNLINK", e.Key}
	case "hash":
		return Command{"HDEL", e.Key, e.Field}
	case "set":
		return Command{"SREM", e.Key, e.Member}
	default:
		return Command{"ZREM", e.Key, e.Member}
	}
}

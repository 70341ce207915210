package conn

import (
	"context"
	"crypto/sha1" //nolint:gosec // Redis names scripts by SHA-1.
	"encoding/hex"
	"slices"

	"github.com/redis/rueidis"
)

// Script is a Lua script. It is immutable and belongs to no Conn.
type Script struct {
	source, sha string
	readOnly    bool
}

// NewScript returns a script that may write, and so never runs twice for one call.
func NewScript(source string) *Script {
	sum := sha1.Sum([]byte(source)) //nolint:gosec // See the import.
	return &Script{source: source, sha: hex.EncodeToString(sum[:])}
}

// NewReadScript returns a script that is safe to retry. A real server refuses
// any write from it.
func NewReadScript(source string) *Script {
	s := NewScript(source)
	s.readOnly = true
	return s
}

// Source returns the script's text.
func (s *Script) Source() string { return s.source }

// ReadOnly reports whether the script comes from NewReadScript.
func (s *Script) ReadOnly() bool { return s.readOnly }

// Call is one run of a script. On Cluster the first key picks the node.
type Call struct {
	Script     *Script
	Keys, Args []string
}

// Run runs a script, loading it if the server lacks it, which costs one more
// round trip. Replies and errors are as for Write, or for Read with a read script.
func (c *Conn) Run(ctx context.Context, s *Script, keys, args []string) (rueidis.RedisMessage, error) {
	call := Call{s, keys, args}
	tried := s.readOnly || c.saving == nil
	if tried {
		if reply, again, err := c.attempt(ctx, call); !again {
			return reply, err
		}
	}
	result := c.send(ctx, 1, &scriptBatch{calls: []Call{call}, load: tried})[0]
	return result.Reply, result.Err
}

// attempt sends a call once, and saves no file. It reports whether the call was
// turned away unrun, for a reason that Run would overcome.
func (c *Conn) attempt(ctx context.Context, call Call) (reply rueidis.RedisMessage, again bool, err error) {
	if err := c.ready(ctx); err != nil {
		return reply, false, err
	}
	writes := !call.Script.readOnly
	if !writes && c.MayLag(ctx) {
		if results := c.runOnReplica(ctx, call); results != nil {
			reply, err = c.readResult(ctx, results[0])
			return reply, false, err
		}
	}
	var result rueidis.RedisResult
	if writes && (c.caching || c.confirm != nil) {
		result = c.roundTrip(ctx, &scriptBatch{calls: []Call{call}}, []int{0})[0]
	} else {
		// The usual case needs none of a batch's bookkeeping.
		cmd := c.command(call, false)
		traceOf(ctx).add(cmd)
		result = c.client.Do(ctx, cmd)
	}
	reply, err = c.result(ctx, result, writes)
	return reply, err != nil && (missingScript(result) || c.resendable(result, writes)), err
}

// RunMany is Run for a pipeline, with a result for each call. Calls for one slot
// run in order, except that one which the server turned away runs after the rest.
func (c *Conn) RunMany(ctx context.Context, calls ...Call) []Result {
	// If only some of several scripts were missing, their calls would lose their place.
	mixed := slices.ContainsFunc(calls, func(call Call) bool { return call.Script.sha != calls[0].Script.sha })
	return c.send(ctx, len(calls), &scriptBatch{calls: calls, load: mixed})
}

type scriptBatch struct {
	calls []Call
	// load makes the next attempt carry the scripts' text.
	load bool
}

func (b *scriptBatch) build(c *Conn, entries []int) []rueidis.Completed {
	type place struct {
		sha  string
		slot uint16
	}
	loaded := map[place]bool{}
	cmds := make([]rueidis.Completed, len(entries))
	for i, entry := range entries {
		call := b.calls[entry]
		cmds[i] = c.command(call, false)
		if !b.load {
			continue
		}
		at := place{sha: call.Script.sha}
		if c.Cluster() {
			at.slot = cmds[i].Slot()
		}
		// EVAL reaches the same node as the call, and loads the script for those
		// behind it. The embedded engine keeps a script only if it succeeds.
		if !loaded[at] || c.Embedded() {
			loaded[at] = true
			cmds[i] = c.command(call, true)
		}
	}
	b.load = true
	return cmds
}

func (b *scriptBatch) route(entry int) string {
	if keys := b.calls[entry].Keys; len(keys) > 0 {
		return keys[0]
	}
	return ""
}

func (b *scriptBatch) writes(entry int) bool { return !b.calls[entry].Script.readOnly }

// command declares only the first key to the builder, which would panic on keys
// of different slots; the server refuses those with an error.
func (c *Conn) command(call Call, withSource bool) rueidis.Completed {
	s, n := call.Script, int64(len(call.Keys))
	first, rest := call.Keys[:min(1, n)], call.Keys[min(1, n):]
	var cmd rueidis.Completed
	// The embedded engine counts TIME and some other reads as writes.
	switch enforced := s.readOnly && !c.Embedded(); {
	case enforced && withSource:
		cmd = c.B().EvalRo().Script(s.source).Numkeys(n).Key(first...).Arg(rest...).Arg(call.Args...).Build()
	case enforced:
		cmd = c.B().EvalshaRo().Sha1(s.sha).Numkeys(n).Key(first...).Arg(rest...).Arg(call.Args...).Build()
	case withSource:
		cmd = c.B().Eval().Script(s.source).Numkeys(n).Key(first...).Arg(rest...).Arg(call.Args...).Build()
	default:
		cmd = c.B().Evalsha().Sha1(s.sha).Numkeys(n).Key(first...).Arg(rest...).Arg(call.Args...).Build()
	}
	if s.readOnly {
		return cmd.ToRetryable()
	}
	return cmd
}

func missingScript(result rueidis.RedisResult) bool {
	return Code(result.Error()) == "NOSCRIPT"
}

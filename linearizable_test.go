package relkey_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// A register is one row's balance, or absent. An operation's output is the value
// that it read, or one of these.
const (
	absent  int64 = -1
	done    int64 = -2
	refused int64 = -3
)

type registerOp struct {
	verb     string
	old, new int64
}

var registerVerbs = []string{"get", "get", "get by owner", "insert", "set", "add", "add", "swap", "upsert", "delete"}

// step returns the output and the next state of a correct register.
func (op registerOp) step(state int64) (output, next int64) {
	switch {
	case op.verb == "insert" && state != absent, op.verb == "swap" && state != absent && state != op.old:
		return refused, state
	case op.verb == "insert", op.verb == "upsert":
		return done, op.new
	case state == absent:
		return absent, state
	case op.verb == "set", op.verb == "swap":
		return done, op.new
	case op.verb == "add":
		return state + 1, state + 1
	case op.verb == "delete":
		return done, absent
	}
	return state, state
}

func (op registerOp) run(accounts *relkey.Table[account]) (output int64, err error) {
	row, read := account{1, "o", op.new}, account{Balance: done}
	switch op.verb {
	case "get":
		read, err = accounts.Get(ctx, 1)
	case "get by owner":
		read, err = accounts.By("owner").Get(ctx, "o")
	case "add":
		read, err = accounts.Patch(ctx, 1, relkey.Add("balance", 1))
	case "insert":
		err = accounts.Insert(ctx, &row)
	case "set":
		err = accounts.Update(ctx, &row)
	case "swap":
		err = accounts.Update(ctx, &row, relkey.If(relkey.Eq("balance", op.old)))
	case "upsert":
		_, err = accounts.Upsert(ctx, &row)
	case "delete":
		err = accounts.Delete(ctx, 1)
	}
	switch {
	case errors.Is(err, relkey.ErrNotFound):
		return absent, nil
	case errors.Is(err, relkey.ErrDuplicate), errors.Is(err, relkey.ErrConflict):
		return refused, nil
	}
	return read.Balance, err
}

func TestOneRowIsLinearizable(t *testing.T) {
	register := porcupine.Model{
		Init: func() any { return absent },
		Step: func(state, input, output any) (bool, any) {
			want, next := input.(registerOp).step(state.(int64))
			return want == output, next
		},
	}
	for _, layout := range []relkey.Layout{relkey.LayoutHash, relkey.LayoutJSON, relkey.LayoutColumns} {
		servertest.Each(t, func(t *testing.T, url string) {
			db := open(t, url)
			clients := []*relkey.Table[account]{define[account](t, db, "account", relkey.WithLayout(layout))}
			if url != "mem:" {
				clients = append(clients, define[account](t, twin(t, db), "account"))
			}
			var clock atomic.Int64
			histories := make([][]porcupine.Operation, 6)
			race(t, len(histories), func(caller int) error {
				r := rand.New(rand.NewPCG(uint64(caller), 7))
				for range 50 {
					op, start := registerOp{registerVerbs[r.IntN(len(registerVerbs))], r.Int64N(4), r.Int64N(4)}, clock.Add(1)
					output, err := op.run(clients[caller%len(clients)])
					if err != nil {
						return err
					}
					histories[caller] = append(histories[caller], porcupine.Operation{ClientId: caller, Input: op, Call: start, Output: output, Return: clock.Add(1)})
				}
				return nil
			})
			history := slices.Concat(histories...)
			equal(t, porcupine.CheckOperations(register, history), true)

			// The check can fail: nobody wrote this value.
			stray := porcupine.Operation{Input: registerOp{verb: "get"}, Call: 0, Output: int64(1000), Return: 1}
			equal(t, porcupine.CheckOperations(register, append(history, stray)), false)
		})
	}
}

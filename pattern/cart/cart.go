// Package cart keeps a quantity per item for each subject: a shopping cart, a
// basket, an inventory of a game.
//
// A quantity is never below one: an item that reaches zero is removed. Every
// call is atomic, Merge and Take included. For that, all carts of one name share
// a Cluster slot; use several names to spread them.
package cart

import (
	"cmp"
	"context"
	"embed"
	"slices"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// quantityLimit keeps the sum of two quantities exact in a script.
const quantityLimit int64 = 1e15

// What a script replies in place of a quantity.
const (
	tooManyItems = -1
	tooLarge     = -2
)

//go:embed lua/*.lua
var lua embed.FS

var (
	changeScript = base.Script(lua, "change")
	mergeScript  = base.Script(lua, "merge")
	takeScript   = base.Script(lua, "take")
)

// Options configures Carts.
type Options struct {
	// TTL removes a cart this long after its last change. Zero keeps it.
	TTL time.Duration
	// MaxItems is the most different items in a cart. The default, and the
	// highest, is 1,000.
	MaxItems int
	// MaxQuantity is the most of one item. The default, and the highest, is 10^15.
	MaxQuantity int64
}

// Item is a line of a cart.
type Item struct {
	ID       string
	Quantity int64
}

// Carts is a family of carts, one per subject.
type Carts struct {
	h    *base.Handle
	opts Options
}

// New returns the carts called name.
func New(db *relkey.DB, name string, opts Options) (*Carts, error) {
	opts.MaxItems = cmp.Or(opts.MaxItems, check.MaxBatch)
	opts.MaxQuantity = cmp.Or(opts.MaxQuantity, quantityLimit)
	h, err := base.New(db, "cart", name,
		check.NotNegative("TTL", opts.TTL),
		check.Between("MaxItems", opts.MaxItems, 1, check.MaxBatch),
		check.Between("MaxQuantity", opts.MaxQuantity, 1, quantityLimit))
	if err != nil {
		return nil, err
	}
	return &Carts{h: h, opts: opts}, nil
}

// Add changes an item's quantity by delta and returns the new quantity. A
// negative delta stops at zero, which removes the item. Passing MaxQuantity or
// MaxItems is an ErrLimit and changes nothing.
func (c *Carts) Add(ctx context.Context, subject, item string, delta int64) (_ int64, err error) {
	ctx, call := c.h.Begin(ctx, "Add")
	defer call.End(&err)
	return c.change(ctx, subject, item, "add", delta)
}

// Set replaces an item's quantity; zero removes the item. Its limits are Add's.
func (c *Carts) Set(ctx context.Context, subject, item string, quantity int64) (err error) {
	ctx, call := c.h.Begin(ctx, "Set")
	defer call.End(&err)
	if err := c.h.Check(check.NotNegative("quantity", quantity)); err != nil {
		return err
	}
	_, err = c.change(ctx, subject, item, "set", quantity)
	return err
}

// Remove takes an item out of the cart, and reports whether it was there.
func (c *Carts) Remove(ctx context.Context, subject, item string) (_ bool, err error) {
	ctx, call := c.h.Begin(ctx, "Remove")
	defer call.End(&err)
	removed, err := c.change(ctx, subject, item, "remove", 0)
	return removed == 1, err
}

// Quantity returns how many of an item the cart holds, which is zero if none.
func (c *Carts) Quantity(ctx context.Context, subject, item string) (_ int64, err error) {
	ctx, call := c.h.Begin(ctx, "Quantity")
	defer call.End(&err)
	key, err := c.key(subject, check.NotEmpty("item", item))
	if err != nil {
		return 0, err
	}
	texts, err := c.h.ReadStrings(ctx, c.h.Conn.B().Hmget().Key(key).Field(item).Build())
	if err != nil || texts[0] == "" {
		return 0, err
	}
	return c.parse(item, texts[0])
}

// Items returns the cart's lines, ordered by ID.
func (c *Carts) Items(ctx context.Context, subject string) (_ []Item, err error) {
	ctx, call := c.h.Begin(ctx, "Items")
	defer call.End(&err)
	key, err := c.key(subject)
	if err != nil {
		return nil, err
	}
	return c.items(c.h.Read(ctx, c.h.Conn.B().Hgetall().Key(key).Build()))
}

// Take empties the cart and returns what it held, ordered by ID. Of several
// checkouts at once, one gets the items.
func (c *Carts) Take(ctx context.Context, subject string) (_ []Item, err error) {
	ctx, call := c.h.Begin(ctx, "Take")
	defer call.End(&err)
	key, err := c.key(subject)
	if err != nil {
		return nil, err
	}
	return c.items(c.h.Run(ctx, takeScript, []string{key}))
}

// Merge moves the cart of from into the cart of subject, as when a guest logs
// in. Quantities add up and stop at MaxQuantity. Passing MaxItems is an ErrLimit
// and changes neither cart. Repeating a merge adds nothing.
func (c *Carts) Merge(ctx context.Context, subject, from string) (err error) {
	ctx, call := c.h.Begin(ctx, "Merge")
	defer call.End(&err)
	key, err := c.key(subject, check.NotEmpty("from", from), check.That(from != subject, "from must differ from subject"))
	if err := c.h.CheckStore(ctx, err); err != nil {
		return err
	}
	_, err = c.run(ctx, mergeScript, []string{key, c.h.Tag().Key(from)})
	return err
}

// Expire removes the cart after ttl, and reports whether there is a cart. If
// Options.TTL is set, the next change puts that in force again.
func (c *Carts) Expire(ctx context.Context, subject string, ttl time.Duration) (_ bool, err error) {
	ctx, call := c.h.Begin(ctx, "Expire")
	defer call.End(&err)
	key, err := c.key(subject, check.Positive("ttl", ttl))
	if err := c.h.CheckStore(ctx, err); err != nil {
		return false, err
	}
	return c.h.Changed(ctx, c.h.Conn.B().Arbitrary("PEXPIRE").Keys(key).Args(base.Millis(ttl)).Build())
}

// Clear deletes the cart.
func (c *Carts) Clear(ctx context.Context, subject string) (err error) {
	ctx, call := c.h.Begin(ctx, "Clear")
	defer call.End(&err)
	key, err := c.key(subject)
	if err != nil {
		return err
	}
	return c.h.Unlink(ctx, key)
}

// key returns the subject's key, unless the subject or one of checks is wrong.
func (c *Carts) key(subject string, checks ...error) (string, error) {
	return c.h.Tag().Key(subject), c.h.Check(check.NotEmpty("subject", subject), cmp.Or(checks...))
}

func (c *Carts) change(ctx context.Context, subject, item, how string, n int64) (int64, error) {
	key, err := c.key(subject, check.NotEmpty("item", item))
	if n > 0 {
		err = c.h.CheckStore(ctx, err)
	}
	if err != nil {
		return 0, err
	}
	return c.run(ctx, changeScript, []string{key}, item, how, base.Int(n))
}

// run runs a script that includes limits.lua, and turns its refusals into errors.
func (c *Carts) run(ctx context.Context, script *conn.Script, keys []string, args ...string) (int64, error) {
	limits := []string{strconv.Itoa(c.opts.MaxItems), base.Int(c.opts.MaxQuantity), base.Millis(c.opts.TTL)}
	n, err := c.h.RunInt(ctx, script, keys, append(limits, args...)...)
	switch n {
	case tooManyItems:
		return 0, c.h.Errorf(fault.ErrLimit, "a cart holds at most %d different items (MaxItems)", c.opts.MaxItems)
	case tooLarge:
		return 0, c.h.Errorf(fault.ErrLimit, "a cart holds at most %d of an item (MaxQuantity)", c.opts.MaxQuantity)
	}
	return n, err
}

func (c *Carts) items(reply rueidis.RedisMessage, err error) ([]Item, error) {
	if err != nil {
		return nil, err
	}
	fields, err := reply.AsStrMap()
	if err != nil {
		return nil, c.h.Wrap(err)
	}
	items := make([]Item, 0, len(fields))
	for id, text := range fields {
		quantity, err := c.parse(id, text)
		if err != nil {
			return nil, err
		}
		items = append(items, Item{ID: id, Quantity: quantity})
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.ID, b.ID) })
	return items, nil
}

func (c *Carts) parse(item, text string) (int64, error) {
	quantity, err := strconv.ParseInt(text, 10, 64)
	if err != nil || quantity < 1 {
		return 0, c.h.Errorf(fault.ErrDamaged, "item %q has the quantity %q", item, text)
	}
	return quantity, nil
}

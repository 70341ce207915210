// Package relation keeps links between ids, readable from both ends: likes,
// favourites, block lists, follows and friendships.
//
// A link is written to both of its ends in one atomic step, so the two
// directions never disagree. For that, all links of one name share a Cluster
// slot.
package relation

import (
	"cmp"
	"context"
	"embed"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

//go:embed lua/*.lua
var lua embed.FS

var (
	addScript    = base.Script(lua, "add")
	removeScript = base.Script(lua, "remove")
)

// Kind says what the two ends of a link are.
type Kind int

// The kinds of relation.
const (
	// Likes links one sort of thing to another, such as users to posts. The two
	// sorts may use the same ids.
	Likes Kind = iota + 1
	// Follows links ids of one sort in one direction, as follows and blocks do.
	// Nobody can be linked to themself.
	Follows
	// Friends is Follows where each link holds in both directions.
	Friends
)

// Options configures a Relation.
type Options struct {
	// Kind is required. The first link stores it, and another is then a relkey.ErrSchema.
	Kind Kind
}

// Relation is a set of links, each from one id to another.
type Relation struct {
	h       *base.Handle
	kind    Kind
	options base.StoredOptions
}

// New returns the relation called name.
func New(db *relkey.DB, name string, opts Options) (*Relation, error) {
	h, err := base.New(db, "relation", name,
		check.That(Likes <= opts.Kind && opts.Kind <= Friends, "Kind must be Likes, Follows or Friends, got %d", opts.Kind))
	if err != nil {
		return nil, err
	}
	kinds := [...]string{Likes: "Likes", Follows: "Follows", Friends: "Friends"}
	options := h.SharedOptions("Kind "+kinds[opts.Kind], h.Tag())
	return &Relation{h: h, kind: opts.Kind, options: options}, nil
}

// From returns the set of what id links to: whom it follows, what it likes.
func (r *Relation) From(id string) Set { return Set{relation: r, id: id} }

// To returns the set of what links to id: its followers, those who like it.
// Among Friends that is the same set as From.
func (r *Relation) To(id string) Set { return Set{relation: r, id: id, inward: true} }

// Add makes a link and reports whether it is new.
func (r *Relation) Add(ctx context.Context, from, to string) (_ bool, err error) {
	ctx, call := r.h.Begin(ctx, "Add")
	defer call.End(&err)
	err = r.checkEnds(from, to, check.That(from != to || r.kind == Likes, "from and to must differ, both are %q", from))
	if err := r.h.CheckStore(ctx, err); err != nil {
		return false, err
	}
	added, err := r.run(ctx, addScript, []string{r.From(from).key(), r.To(to).key()}, from, to)
	return added == 1, err
}

// Remove deletes a link and reports whether it was there.
func (r *Relation) Remove(ctx context.Context, from, to string) (_ bool, err error) {
	ctx, call := r.h.Begin(ctx, "Remove")
	defer call.End(&err)
	if err := r.checkEnds(from, to); err != nil {
		return false, err
	}
	removed, err := r.From(from).remove(ctx, []string{to})
	return removed == 1, err
}

// Has reports whether there is a link.
func (r *Relation) Has(ctx context.Context, from, to string) (_ bool, err error) {
	ctx, call := r.h.Begin(ctx, "Has")
	defer call.End(&err)
	if err := r.checkEnds(from, to); err != nil {
		return false, err
	}
	has, err := r.From(from).Contains(ctx, to)
	return err == nil && has[0], err
}

// run runs a script that includes options.lua.
func (r *Relation) run(ctx context.Context, script *conn.Script, keys []string, args ...string) (int64, error) {
	keys, args = r.options.AddTo(keys, args)
	return r.h.RunInt(ctx, script, keys, args...)
}

func (r *Relation) read(ctx context.Context, command rueidis.Completed) (rueidis.RedisMessage, error) {
	replies, err := r.h.ReadUnder(ctx, r.options, command)
	if err != nil {
		return rueidis.RedisMessage{}, err
	}
	return replies[0], nil
}

func (r *Relation) checkEnds(from, to string, checks ...error) error {
	return r.h.Check(check.NotEmpty("from", from), check.NotEmpty("to", to), cmp.Or(checks...))
}

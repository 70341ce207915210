package main

import (
	"context"
	"errors"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/activity"
	"github.com/relkey/relkey/pattern/cart"
	"github.com/relkey/relkey/pattern/feed"
	"github.com/relkey/relkey/pattern/geo"
	"github.com/relkey/relkey/pattern/leaderboard"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/ratelimit"
	"github.com/relkey/relkey/pattern/timer"
	"github.com/relkey/relkey/pattern/token"
)

//go:generate go run github.com/relkey/relkey/cmd/relkeygen -type book,order

const day = 24 * time.Hour

type config struct {
	// payWithin is how long an unpaid order holds its books.
	payWithin time.Duration
	// hashRounds is the PBKDF2 cost of a new password.
	hashRounds int
	// zone is where days and weeks begin; nil is UTC.
	zone *time.Location
	// sendMail confirms an order to its buyer.
	sendMail func(context.Context, order) error
}

// shop is the whole state of the service. None of it lives in the process.
type shop struct {
	config
	db *relkey.DB

	users    *relkey.Table[user]
	books    *relkey.Table[book]
	tags     *relkey.Table[tag]
	bookTags *relkey.Relation[book, tag]
	orders   *relkey.Table[order]

	byAddress, byAccount *ratelimit.Limiter
	sessions             *token.Tokens[int64]
	actives              *activity.Tracker
	viewed               *feed.Feed[int64]
	carts                *cart.Carts
	deadlines            *timer.Timers[struct{}]
	mail                 *queue.Queue[string]
	sales                *leaderboard.Board
	branches             *geo.Index
}

func openShop(ctx context.Context, db *relkey.DB, cfg config) (*shop, error) {
	s := &shop{config: cfg, db: db}
	if err := errors.Join(s.defineTables(ctx), s.namePatterns()); err != nil {
		return nil, err
	}
	return s, s.stock(ctx)
}

// defineTables creates the tables, or checks them against those that exist.
func (s *shop) defineTables(ctx context.Context) (err error) {
	if s.users, err = relkey.Define[user](ctx, s.db, "user"); err != nil {
		return err
	}
	if s.books, err = relkey.Define[book](ctx, s.db, "book", relkey.WithMigration()); err != nil {
		return err
	}
	if s.tags, err = relkey.Define[tag](ctx, s.db, "tag"); err != nil {
		return err
	}
	if s.orders, err = relkey.Define[order](ctx, s.db, "orders"); err != nil {
		return err
	}
	s.bookTags, err = relkey.ManyToMany(ctx, s.books, s.tags, "book_tag", "book_id", "tag_id")
	return err
}

// namePatterns sends nothing to the server; only wrong options can fail it.
func (s *shop) namePatterns() error {
	var errs [10]error
	s.byAddress, errs[0] = ratelimit.New(s.db, "address", ratelimit.Options{Limit: 60, Window: time.Minute})
	s.byAccount, errs[1] = ratelimit.New(s.db, "account", ratelimit.Options{Limit: 5, Window: 15 * time.Minute})
	s.sessions, errs[2] = token.New[int64](s.db, "sessions", token.Options{TTL: 7 * day, Sliding: true})
	s.actives, errs[3] = activity.New(s.db, "visits", activity.Options{MaxID: 10_000_000, Location: s.zone, Keep: 400 * day})
	s.viewed, errs[4] = feed.New[int64](s.db, "viewed", feed.Options{MaxItems: 10, Unique: true, TTL: 30 * day})
	s.carts, errs[5] = cart.New(s.db, "books", cart.Options{TTL: 30 * day, MaxItems: 50, MaxQuantity: 20})
	s.deadlines, errs[6] = timer.New[struct{}](s.db, "unpaid", timer.Options{})
	s.sales, errs[7] = leaderboard.New(s.db, "sales", leaderboard.Options{})
	s.branches, errs[8] = geo.New(s.db, "branches", geo.Options{})
	s.mail, errs[9] = queue.New[string](s.db, "confirmations", queue.Options{MaxDead: 1000})
	return errors.Join(errs[:]...)
}

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/cart"
	"github.com/relkey/relkey/pattern/timer"
)

// An order starts unpaid, and becomes either paid or expired.
const (
	unpaid  = "unpaid"
	paid    = "paid"
	expired = "expired"
)

type order struct {
	ID      string    `json:"id" relkey:",pk"`
	UserID  int64     `json:"-" relkey:",ref=user"`
	Status  string    `json:"status"`
	Lines   []line    `json:"lines" relkey:",json"`
	Cents   int64     `json:"cents"`
	Created time.Time `json:"created" relkey:",created"`
}

type line struct {
	Book     int64 `json:"book"`
	Quantity int64 `json:"quantity"`
}

func linesOf(items []cart.Item, err error) ([]line, error) {
	lines := make([]line, len(items))
	for i := 0; err == nil && i < len(items); i++ {
		lines[i].Quantity = items[i].Quantity
		lines[i].Book, err = parseID(items[i].ID)
	}
	return lines, err
}

func (s *shop) showCart(r *http.Request, userID int64) (any, error) {
	return linesOf(s.carts.Items(r.Context(), subject(userID)))
}

func (s *shop) putInCart(r *http.Request, userID int64) (any, error) {
	body, err := readJSON[struct {
		Quantity int64 `json:"quantity"`
	}](r)
	if err != nil {
		return nil, err
	}
	b, err := s.bookInPath(r)
	if err != nil {
		return nil, err
	}
	if err := s.carts.Set(r.Context(), subject(userID), subject(b.ID), body.Quantity); err != nil {
		return nil, err
	}
	return s.showCart(r, userID)
}

// checkOut turns the cart into an unpaid order that holds its books.
func (s *shop) checkOut(r *http.Request, userID int64) (any, error) {
	// A client that hangs up must not stop this between two steps.
	ctx := context.WithoutCancel(r.Context())
	// Of two clicks at once, one takes the cart.
	lines, err := linesOf(s.carts.Take(ctx, subject(userID)))
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, refuse(http.StatusConflict, "the cart is empty")
	}
	o := order{ID: rand.Text(), UserID: userID, Status: unpaid, Lines: lines}
	err = s.place(ctx, &o)
	if err != nil && !errors.Is(err, relkey.ErrOutcomeUnknown) {
		return nil, errors.Join(err, s.abandon(ctx, o))
	}
	return o, err
}

// place takes the books out of stock, stores the order, sets its deadline and enqueues its
// mail. All of that happens or none, wherever the process dies.
func (s *shop) place(ctx context.Context, o *order) error {
	return s.db.Transact(ctx, func(ctx context.Context) error {
		o.Cents = 0 // A transaction that meets another runs again.
		for _, l := range o.Lines {
			b, err := s.books.Patch(ctx, l.Book, bookColumns.Stock.Add(-l.Quantity))
			if err != nil {
				return err
			}
			if b.Stock < 0 {
				return refuse(http.StatusConflict, "only %d of %s in stock", b.Stock+l.Quantity, b.Title)
			}
			o.Cents += b.Cents * l.Quantity
		}
		if err := s.orders.Insert(ctx, o); err != nil {
			return err
		}
		if err := s.deadlines.After(ctx, o.ID, s.payWithin, struct{}{}); err != nil {
			return err
		}
		_, err := s.mail.Push(ctx, o.ID)
		return err
	})
}

// abandon gives back the cart of an order that was not placed.
func (s *shop) abandon(ctx context.Context, o order) (err error) {
	for _, l := range o.Lines {
		err = errors.Join(err, s.carts.Set(ctx, subject(o.UserID), subject(l.Book), l.Quantity))
	}
	return err
}

func (s *shop) ordersOf(userID int64) relkey.Query[order] {
	return s.orders.Where(orderColumns.UserID.Eq(userID))
}

func (s *shop) listOrders(r *http.Request, userID int64) (any, error) {
	orders, err := s.ordersOf(userID).OrderByDesc(orderColumns.Created.Name()).Limit(pageSize).All(r.Context())
	return list(orders), err
}

type total struct {
	Status string `json:"status"`
	Orders int64  `json:"orders" relkey:",count"`
	Cents  int64  `json:"cents" relkey:",sum=cents"`
}

// orderTotals sums up a user's orders for each status.
func (s *shop) orderTotals(r *http.Request, userID int64) (any, error) {
	totals, err := relkey.GroupBy[total](s.ordersOf(userID), orderColumns.Status.Name()).All(r.Context())
	return list(totals), err
}

// pay stands for the callback of a payment provider.
func (s *shop) pay(r *http.Request, userID int64) (any, error) {
	return s.settle(r.Context(), r.PathValue("id"), userID)
}

// settle marks an order as paid, counts its books as sold and cancels its deadline, or does none of these.
func (s *shop) settle(ctx context.Context, id string, userID int64) (o order, err error) {
	err = s.db.Transact(ctx, func(ctx context.Context) error {
		// The conditions decide between a payment, a second one and the deadline.
		payable := relkey.And(orderColumns.UserID.Eq(userID), orderColumns.Status.Eq(unpaid))
		o, err = s.orders.Patch(ctx, id, relkey.If(payable), orderColumns.Status.Set(paid))
		if errors.Is(err, relkey.ErrUnmet) {
			return refuse(http.StatusConflict, "that is not an unpaid order of yours")
		} else if err != nil {
			return err
		}
		for _, l := range o.Lines {
			if _, err := s.books.Patch(ctx, l.Book, bookColumns.Sold.Add(l.Quantity)); err != nil {
				return err
			}
		}
		_, err = s.deadlines.Cancel(ctx, o.ID)
		return err
	})
	return o, err
}

// expireOrder puts the books of an unpaid order back. A timer fires at least
// once, and the status makes a repeat harmless.
func (s *shop) expireOrder(ctx context.Context, deadline timer.Task[struct{}]) error {
	return s.db.Transact(ctx, func(ctx context.Context) error {
		o, err := s.orders.Get(ctx, deadline.ID)
		if err != nil || o.Status != unpaid {
			return err
		}
		for _, l := range o.Lines {
			if _, err := s.books.Patch(ctx, l.Book, bookColumns.Stock.Add(l.Quantity)); err != nil {
				return err
			}
		}
		_, err = s.orders.Patch(ctx, o.ID, orderColumns.Status.Set(expired))
		return err
	})
}

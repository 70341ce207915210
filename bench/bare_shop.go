package main

import (
	_ "embed"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

var (
	//go:embed lua/take.lua
	takeLua    string
	takeScript = rueidis.NewLuaScript(takeLua)
)

// bareShop does the shop's writes with the fewest commands that leave relkey's keys, and no SQL, checks or
// change log. That is a ceiling for anything that keeps those keys.
type bareShop struct {
	*bare
	rows workload
	// purchases is the highest id.
	purchases atomic.Int64
	// queues keep the callers of one product in line, so that none finds its lock taken.
	queues [products + 1]sync.Mutex
}

func addBareShop(p *peer, b *bare) error {
	s := &bareShop{bare: b, rows: p.rows}
	p.add("add", func(n int64, _ *answer) error {
		return b.send(b.B().Hincrby().Key(memberKey(s.rows.member(n))).Field("points").Increment(1).Build())
	})
	p.add("guarded", func(int64, *answer) error {
		return takeScript.Exec(ctx, b.Client, []string{productKey(hotProduct)}, nil).Error()
	})
	p.add("purchase", func(n int64, _ *answer) error {
		return b.send(append(s.record(s.purchases.Add(1), n, product(n), price(n)), s.nextID())...)
	})
	p.add("checkout", func(n int64, out *answer) error { return s.checkout(n, product(n), out) })
	p.add("hotcheckout", func(n int64, out *answer) error { return s.checkout(n, hotProduct, out) })
	p.traces["add"] = func(n int64, out *answer) error { return s.read(out, memberKey(s.rows.member(n)), "points") }
	p.traces["guarded"] = func(_ int64, out *answer) error { return s.read(out, productKey(hotProduct), "stock") }
	p.traces["purchase"] = func(_ int64, out *answer) error {
		return s.read(out, purchaseKey(s.purchases.Load()), "member_id", "product_id", "amount")
	}
	return s.load()
}

func (s *bareShop) read(out *answer, key string, fields ...string) error {
	values, err := s.Do(ctx, s.B().Hmget().Key(key).Field(fields...).Build()).AsStrSlice()
	note(out, values...)
	return err
}

func memberKey(id int64) string { return "member:" + itoa(id) }

func purchaseKey(id int64) string { return "purchase:" + itoa(id) }

func productKey(id int64) string { return "product:" + itoa(id) }

func (s *bareShop) nextID() rueidis.Completed { return s.B().Incr().Key("purchase:##seq").Build() }

func (s *bareShop) hash(key string, pairs ...string) rueidis.Completed {
	return s.B().Arbitrary("HSET").Keys(key).Args(pairs...).Build()
}

// record returns the commands that store a purchase.
func (s *bareShop) record(id, n, product int64, amount string) []rueidis.Completed {
	member, created, place := s.rows.member(n), second(n+1).Format(time.DateTime), ordered(id)
	entry := func(key, member string) rueidis.Completed {
		return s.B().Zadd().Key(key).ScoreMember().ScoreMember(0, member).Build()
	}
	return append(make([]rueidis.Completed, 0, 8),
		s.hash(purchaseKey(id), "id", itoa(id), "member_id", itoa(member), "product_id", itoa(product),
			"quantity", "1", "amount", amount, "status", "new", "created", created),
		entry("purchase:##rows", place),
		entry("purchase:#by:member_id", ordered(member)+created+"\t"+place),
		entry("purchase:#by:product_id", ordered(product)+created+"\t"+place),
	)
}

// checkout takes three round trips: to lock and read, for the purchase's id, and to commit.
func (s *bareShop) checkout(n, product int64, out *answer) error {
	s.queues[product].Lock()
	defer s.queues[product].Unlock()
	key := productKey(product)
	locked := s.DoMulti(ctx,
		s.B().Set().Key(key+":lock").Value("1").Nx().Px(5*time.Second).Build(),
		s.B().Hget().Key(key).Field("price").Build(),
		s.B().Hget().Key(key).Field("stock").Build(),
	)
	amount, noPrice := locked[1].ToString()
	stock, noStock := locked[2].AsInt64()
	id, noID := s.Do(ctx, s.nextID()).AsInt64()
	if err := errors.Join(locked[0].Error(), noPrice, noStock, noID); err != nil {
		return err
	}
	note(out, stock)
	commit := append([]rueidis.Completed{s.B().Multi().Build()}, s.record(id, n, product, amount)...)
	commit = append(commit, s.hash(key, "stock", itoa(stock-1)), s.B().Del().Key(key+":lock").Build(), s.B().Exec().Build())
	return s.send(commit...)
}

func (s *bareShop) load() error {
	rows := int64(s.rows)
	s.purchases.Store(rows)
	cmds := []rueidis.Completed{s.B().Set().Key("purchase:##seq").Value(itoa(rows)).Build()}
	for id := int64(1); id <= products; id++ {
		cmds = append(cmds, s.hash(productKey(id), "id", itoa(id), "price", price(id), "stock", itoa(startingStock)))
	}
	for id := int64(1); id <= s.rows.members(); id++ {
		cmds = append(cmds, s.hash(memberKey(id), "id", itoa(id), "email", email(id), "points", "0"))
	}
	for id := int64(1); id <= rows; id++ {
		cmds = append(cmds, s.record(id, id, product(3*id), price(id))...)
	}
	return inChunks(cmds, func(chunk []rueidis.Completed) error { return s.send(chunk...) })
}

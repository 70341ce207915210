package main

import (
	"database/sql"
	"errors"
	"maps"
	"time"
)

const (
	// shopCallers is the number of callers at which the shop's targets apply.
	shopCallers = 16
	rangeRows   = 100
	// amidWrites ends the name of a read that runs while a tenth of the calls write.
	amidWrites = "+writes"
)

// shop makes an application's calls through database/sql, so relkey and MariaDB run the same code.
type shop struct {
	db   *sql.DB
	rows workload
	// err has the failures to prepare a statement.
	err error
}

// addShop loads the shop's tables, and gives the peer its operations.
func addShop(p *peer, db *sql.DB) error {
	if err := loadShop(db, p.rows); err != nil {
		return err
	}
	s := &shop{db: db, rows: p.rows}
	write := s.everydayWrite()
	for name, read := range s.reads() {
		p.add(name, read)
		p.add(name+amidWrites, func(n int64, out *answer) error {
			if scatter(n, 10) == 0 {
				return write(n, out)
			}
			return read(n, out)
		})
	}
	for name, c := range s.writes() {
		p.add(name, c)
	}
	maps.Copy(p.traces, s.traces())
	return s.err
}

// arguments gives a statement's parameters for the call with the number n.
type arguments func(n int64) []any

func (s *shop) oneMember(n int64) []any { return []any{s.rows.member(n)} }

func hot(int64) []any { return []any{hotProduct} }

func (s *shop) reads() map[string]call {
	const (
		member   = "SELECT id, email, name, points, joined FROM member "
		purchase = "SELECT id, product_id, amount, status, created FROM purchase "
		join     = `SELECT purchase.id, member.name, product.title, purchase.amount FROM member
			JOIN purchase ON purchase.member_id = member.id JOIN product ON product.id = purchase.product_id
			WHERE member.id = ? ORDER BY purchase.id`
	)
	memberRow := func() []any { return []any{new(int64), new(string), new(string), new(int64), new(time.Time)} }
	purchaseRow := func() []any { return []any{new(int64), new(int64), new(string), new(string), new(time.Time)} }
	idRange := func(n int64) []any {
		first := scatter(n, int64(s.rows)-rangeRows) + 1
		return []any{first, first + rangeRows - 1}
	}
	return map[string]call{
		"bykey": s.query(member+"WHERE id = ?", s.oneMember, memberRow),
		"byunique": s.query(member+"WHERE email = ?",
			func(n int64) []any { return []any{email(s.rows.member(n))} }, memberRow),
		"newest": s.query(purchase+"WHERE member_id = ? ORDER BY created DESC LIMIT 10", s.oneMember, purchaseRow),
		"join": s.query(join, s.oneMember,
			func() []any { return []any{new(int64), new(string), new(string), new(string)} }),
		"range": s.query(purchase+"WHERE id BETWEEN ? AND ? ORDER BY id", idRange, purchaseRow),
		"sum": s.query("SELECT SUM(amount) FROM purchase WHERE id BETWEEN ? AND ?", idRange,
			func() []any { return []any{new(string)} }),
		"filter": s.query(purchase+"WHERE product_id = ? AND status = ? ORDER BY created DESC LIMIT 10",
			func(n int64) []any { return []any{product(n), status(n)} }, purchaseRow),
		"like": s.query("SELECT COUNT(*) FROM purchase WHERE note LIKE ?",
			func(n int64) []any { return []any{"%" + noteWord(n) + "%"} },
			func() []any { return []any{new(int64)} }),
		"group": s.query("SELECT status, COUNT(*), SUM(amount) FROM purchase GROUP BY status ORDER BY status",
			func(int64) []any { return nil },
			func() []any { return []any{new(string), new(int64), new(string)} }),
	}
}

func (s *shop) writes() map[string]call {
	return map[string]call{
		"add":         s.exec("UPDATE member SET points = points + 1 WHERE id = ?", s.oneMember),
		"guarded":     s.exec("UPDATE product SET stock = stock - 1 WHERE id = ? AND stock > 0", hot),
		"purchase":    s.exec(insertPurchase, func(n int64) []any { return s.newPurchase(n, product(n), price(n)) }),
		"checkout":    s.checkout(product),
		"hotcheckout": s.checkout(func(int64) int64 { return hotProduct }),
	}
}

func (s *shop) traces() map[string]call {
	text := func() []any { return []any{new(string)} }
	return map[string]call{
		"add":     s.query("SELECT points FROM member WHERE id = ?", s.oneMember, text),
		"guarded": s.query("SELECT stock FROM product WHERE id = ?", hot, text),
		"purchase": s.query("SELECT member_id, product_id, amount FROM purchase ORDER BY id DESC LIMIT 1",
			func(int64) []any { return nil },
			func() []any { return []any{new(string), new(string), new(string)} }),
	}
}

// everydayWrite changes a purchase or, a third as often, a member. It adds no row, so
// that a faster peer is not left with more to scan.
func (s *shop) everydayWrite() call {
	purchase := s.exec("UPDATE purchase SET status = ?, amount = ? WHERE id = ?",
		func(n int64) []any { return []any{status(n / 3), price(n), s.rows.id(n / 2)} })
	member := s.exec("UPDATE member SET points = points + 1 WHERE id = ?",
		func(n int64) []any { return []any{s.rows.member(n / 2)} })
	return func(n int64, out *answer) error {
		if n%4 == 0 {
			return member(n, out)
		}
		return purchase(n, out)
	}
}

const insertPurchase = `INSERT INTO purchase (member_id, product_id, quantity, amount, status, note, created)
	VALUES (?, ?, 1, ?, 'new', NULL, ?)`

func (s *shop) newPurchase(n, product int64, amount string) []any {
	return []any{s.rows.member(n), product, amount, second(n + 1)}
}

// checkout locks a product, takes one from its stock, and records the purchase.
func (s *shop) checkout(pick func(n int64) int64) call {
	lock := s.prepare("SELECT price, stock FROM product WHERE id = ? FOR UPDATE")
	take := s.prepare("UPDATE product SET stock = ? WHERE id = ?")
	record := s.prepare(insertPurchase)
	return func(n int64, out *answer) error {
		tx, err := s.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()

		var amount string
		var stock int64
		id := pick(n)
		if err := tx.StmtContext(ctx, lock).QueryRowContext(ctx, id).Scan(&amount, &stock); err != nil {
			return err
		}
		if _, err := tx.StmtContext(ctx, take).ExecContext(ctx, stock-1, id); err != nil {
			return err
		}
		if _, err := tx.StmtContext(ctx, record).ExecContext(ctx, s.newPurchase(n, id, amount)...); err != nil {
			return err
		}
		note(out, stock)
		return tx.Commit()
	}
}

func (s *shop) prepare(query string) *sql.Stmt {
	stmt, err := s.db.PrepareContext(ctx, query)
	s.err = errors.Join(s.err, err)
	return stmt
}

// query scans every row into the variables that newRow makes.
func (s *shop) query(query string, args arguments, newRow func() []any) call {
	stmt := s.prepare(query)
	return func(n int64, out *answer) error {
		rows, err := stmt.QueryContext(ctx, args(n)...)
		if err != nil {
			return err
		}
		defer rows.Close()
		row := newRow()
		for rows.Next() {
			if err := rows.Scan(row...); err != nil {
				return err
			}
			noteRow(out, row)
		}
		return rows.Err()
	}
}

// exec fails unless the statement succeeds. Its trace shows what it has done.
func (s *shop) exec(statement string, args arguments) call {
	stmt := s.prepare(statement)
	return func(n int64, _ *answer) error {
		_, err := stmt.ExecContext(ctx, args(n)...)
		return err
	}
}

func noteRow(out *answer, row []any) {
	if out == nil {
		return
	}
	for _, cell := range row {
		switch cell := cell.(type) {
		case *int64:
			note(out, *cell)
		case *string:
			note(out, *cell)
		case *time.Time:
			note(out, *cell)
		}
	}
}

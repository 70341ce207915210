package main

import (
	"database/sql"
	"fmt"
	"strings"
	"time"
)

const (
	products = 1000
	// purchasesPerMember makes 20,000 members of 100,000 purchases.
	purchasesPerMember = 5
	// startingStock outlasts any run.
	startingStock = 1_000_000_000
	// hotProduct is the one that all callers want at once.
	hotProduct = 1
)

// shopTables are plain MySQL, with none of relkey's options.
var shopTables = []string{
	`CREATE TABLE member (
		id BIGINT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(80) NOT NULL UNIQUE, name VARCHAR(60) NOT NULL,
		points INT NOT NULL, joined DATETIME NOT NULL)`,
	`CREATE TABLE product (
		id BIGINT AUTO_INCREMENT PRIMARY KEY, title VARCHAR(80) NOT NULL, price DECIMAL(10,2) NOT NULL, stock INT NOT NULL)`,
	`CREATE TABLE purchase (
		id BIGINT AUTO_INCREMENT PRIMARY KEY, member_id BIGINT NOT NULL, product_id BIGINT NOT NULL,
		quantity INT NOT NULL, amount DECIMAL(10,2) NOT NULL, status VARCHAR(12) NOT NULL, note VARCHAR(100),
		created DATETIME NOT NULL, KEY (member_id, created), KEY (product_id, created))`,
}

var (
	statuses  = []string{"new", "paid", "packed", "shipped", "returned"}
	noteWords = []string{"gift", "fragile", "Express", "porch", "neighbour", "weekend", "invoice"}
)

func (w workload) members() int64 { return int64(w) / purchasesPerMember }

func (w workload) member(n int64) int64 { return scatter(n, w.members()) + 1 }

func product(n int64) int64 { return scatter(n, products) + 1 }

func email(member int64) string { return "member" + itoa(member) + "@example.com" }

func status(n int64) string { return statuses[scatter(n, int64(len(statuses)))] }

func noteWord(n int64) string { return noteWords[n%int64(len(noteWords))] }

// price is between 1.00 and 200.99.
func price(n int64) string { return fmt.Sprintf("%d.%02d", scatter(n, 200)+1, n%100) }

// second gives each number a time of its own, so that an order by time has no ties.
func second(n int64) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

// loadShop makes and fills the tables with statements that both databases take.
func loadShop(db *sql.DB, w workload) error {
	for _, table := range shopTables {
		if _, err := db.ExecContext(ctx, table); err != nil {
			return err
		}
	}
	err := insertRows(db, "member", w.members(), func(id int64) string {
		return fmt.Sprintf("(%d,'%s','Member %d',0,'%s')", id, email(id), id, second(-id).Format(time.DateTime))
	})
	if err != nil {
		return err
	}
	err = insertRows(db, "product", products, func(id int64) string {
		return fmt.Sprintf("(%d,'Product %d',%s,%d)", id, id, price(id), startingStock)
	})
	if err != nil {
		return err
	}
	err = insertRows(db, "purchase", int64(w), func(id int64) string {
		return fmt.Sprintf("(%d,%d,%d,%d,%s,'%s','Order %d, marked %s','%s')",
			id, w.member(id), product(3*id), id%4+1, price(id), status(7*id), id, noteWord(id),
			second(id-int64(w)).Format(time.DateTime))
	})
	if err != nil {
		return err
	}
	// Without this, MariaDB would plan the first calls as if the tables were still empty.
	_, err = db.ExecContext(ctx, "ANALYZE TABLE member, product, purchase")
	return err
}

// insertRows adds the rows with the ids from 1 to count.
func insertRows(db *sql.DB, table string, count int64, row func(id int64) string) error {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = row(int64(i) + 1)
	}
	return inChunks(rows, func(chunk []string) error {
		_, err := db.ExecContext(ctx, "INSERT INTO "+table+" VALUES "+strings.Join(chunk, ",")) //nolint:gosec // The text is our own.
		return err
	})
}

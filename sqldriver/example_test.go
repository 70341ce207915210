package sqldriver_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/sqldriver"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	db, err := sql.Open("relkey", "mem:") // or redis://localhost:6379?namespace=shop
	check(err)
	defer db.Close()

	_, err = db.Exec("CREATE TABLE book (id INT AUTO_INCREMENT PRIMARY KEY, title VARCHAR(80) UNIQUE, price DECIMAL(6,2))")
	check(err)
	_, err = db.Exec("INSERT INTO book (title, price) VALUES (?, ?), (?, ?)", "Walden", "7.50", "Emma", "9.90")
	check(err)

	var (
		id    int
		price string
	)
	check(db.QueryRow("SELECT id, price * 2 FROM book WHERE title = ?", "emma").Scan(&id, &price))
	fmt.Println(id, price)

	_, err = db.Exec("INSERT INTO book (title) VALUES (?)", "Walden")
	fmt.Println(errors.Is(err, relkey.ErrDuplicate))
	// Output:
	// 2 19.80
	// true
}

// A transaction takes no locks. If another client got there first, Commit
// changes nothing and the transaction can be run again.
func Example_transaction() {
	db, err := sql.Open("relkey", "mem:")
	check(err)
	defer db.Close()
	_, err = db.Exec("CREATE TABLE account (id INT PRIMARY KEY, balance INT UNSIGNED NOT NULL)")
	check(err)
	_, err = db.Exec("INSERT INTO account VALUES (1, 100), (2, 0)")
	check(err)

	transfer := func(from, to, amount int) error {
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if _, err := tx.Exec("UPDATE account SET balance = balance - ? WHERE id = ?", amount, from); err != nil {
			return err
		}
		if _, err := tx.Exec("UPDATE account SET balance = balance + ? WHERE id = ?", amount, to); err != nil {
			return err
		}
		return tx.Commit()
	}
	for err = relkey.ErrConflict; errors.Is(err, relkey.ErrConflict); {
		err = transfer(1, 2, 30)
	}
	check(err)

	var balances string
	check(db.QueryRow("SELECT GROUP_CONCAT(balance ORDER BY id) FROM account").Scan(&balances))
	fmt.Println(balances)
	// Output: 70,30
}

func ExampleNewConnector() {
	store, err := relkey.Open(context.Background(), "mem:", relkey.WithNamespace("shop"))
	check(err)
	defer store.Close()

	db := sql.OpenDB(sqldriver.NewConnector(store))
	defer db.Close()

	var name string
	check(db.QueryRow("SELECT DATABASE()").Scan(&name))
	fmt.Println(name)
	// Output: shop
}

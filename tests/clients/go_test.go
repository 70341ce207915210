package clients

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/golang-migrate/migrate/v4"
	migratemysql "github.com/golang-migrate/migrate/v4/database/mysql"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/pressly/goose/v3"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/mysqldialect"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/relkey/relkey/internal/testkit/servertest"
	_ "github.com/relkey/relkey/sqldriver"
)

// library runs a Go library over the wire, and then through sqldriver, which must tell the same.
func library(t *testing.T, use func(*testing.T, *sql.DB) string) {
	var overTheWire string
	compare(t, func(t *testing.T, db target) string {
		overTheWire = use(t, db.open(t))
		return overTheWire
	})
	direct := servertest.Database{Driver: "relkey", DSN: servertest.StartRedis(t).URL}
	if got := use(t, direct.Open(t)); got != overTheWire {
		t.Errorf("through sqldriver:\n%s\nover the wire:\n%s", got, overTheWire)
	}
}

var (
	errUndo = errors.New("undo")
	someDay = time.Date(2024, 2, 29, 1, 2, 3, 0, time.UTC)
)

type Author struct {
	gorm.Model
	Name  string `gorm:"size:40;uniqueIndex;not null"`
	Alive bool   `gorm:"default:true"`
	Books []Book `gorm:"constraint:OnDelete:CASCADE"`
}

type Book struct {
	ID        uint
	AuthorID  uint
	Title     string  `gorm:"size:80;index"`
	Price     float64 `gorm:"type:decimal(8,2);check:price >= 0"`
	Published time.Time
	Tags      []Tag `gorm:"many2many:book_tags"`
}

type Tag struct {
	Name string `gorm:"primaryKey;size:20"`
}

func TestGORM(t *testing.T) {
	library(t, func(t *testing.T, pool *sql.DB) string {
		db, err := gorm.Open(gormmysql.New(gormmysql.Config{Conn: pool}), &gorm.Config{Logger: logger.Discard})
		check(t, err)
		for range 2 {
			check(t, db.AutoMigrate(&Author{}, &Book{}, &Tag{}))
		}
		austen := Author{Name: "Austen", Books: []Book{
			{Title: "Emma", Price: 7.5, Published: someDay, Tags: []Tag{{"novel"}}},
			{Title: "Persuasion", Price: 6, Published: someDay, Tags: []Tag{{"novel"}, {"late"}}},
		}}
		check(t, db.Create(&austen).Error)
		check(t, db.Create(&Author{Name: "鲁迅"}).Error)
		seen := fmt.Sprintln(austen.ID, austen.Books[1].ID, db.Create(&Author{Name: "austen"}).Error != nil)
		check(t, db.Transaction(func(tx *gorm.DB) error {
			var book Book
			check(t, tx.Clauses(clause.Locking{Strength: "UPDATE"}).First(&book).Error)
			seen += fmt.Sprintln(tx.Model(&book).Update("price", gorm.Expr("price * ?", 2)).RowsAffected)
			seen += fmt.Sprintln(tx.Transaction(func(inner *gorm.DB) error {
				check(t, inner.Unscoped().Delete(&Author{}, 2).Error)
				return errUndo
			}))
			return tx.Delete(&Author{}, 2).Error
		}))
		var authors []Author
		check(t, db.Preload("Books.Tags").Order("id").Limit(5).Find(&authors).Error)
		for _, author := range authors {
			seen += fmt.Sprintln(author.Name, author.Alive, author.Books)
		}
		columns, err := db.Migrator().ColumnTypes(&Book{})
		check(t, err)
		for _, column := range columns {
			full, _ := column.ColumnType()
			seen += fmt.Sprintln(column.Name(), full)
		}
		return seen
	})
}

type Story struct {
	ID    int64  `bun:",pk,autoincrement"`
	Title string `bun:",unique,notnull"`
	Meta  map[string]int
	At    time.Time
}

func TestBun(t *testing.T) {
	library(t, func(t *testing.T, pool *sql.DB) string {
		db, ctx := bun.NewDB(pool, mysqldialect.New()), t.Context()
		done := func(_ sql.Result, err error) {
			t.Helper()
			check(t, err)
		}
		for range 2 {
			done(db.NewCreateTable().Model(&Story{}).IfNotExists().Exec(ctx))
		}
		stories := []Story{{Title: "it's", Meta: map[string]int{"a": 1}, At: someDay}, {Title: "two", At: someDay}}
		done(db.NewInsert().Model(&stories).Exec(ctx))
		done(db.NewUpdate().Model(&Story{}).Set("title = ?", "deux").Where("id = ?", stories[1].ID).Exec(ctx))
		undone := db.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
			done(tx.NewDelete().Model(&stories[0]).WherePK().Exec(ctx))
			return errUndo
		})
		count, err := db.NewSelect().Model(&stories).Order("id").Limit(5).ScanAndCount(ctx)
		check(t, err)
		return fmt.Sprintln(undone, count, stories)
	})
}

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func notes(t *testing.T, db *sql.DB) string {
	t.Helper()
	var all string
	check(t, db.QueryRow("SELECT GROUP_CONCAT(id, body) FROM note").Scan(&all))
	return all
}

func TestGoose(t *testing.T) {
	library(t, func(t *testing.T, db *sql.DB) (seen string) {
		provider, err := goose.NewProvider(goose.DialectMySQL, db, fstest.MapFS{
			"1_note.sql": file("-- +goose Up\nCREATE TABLE note (id SERIAL PRIMARY KEY);\n-- +goose Down\nDROP TABLE note;"),
			"2_body.sql": file("-- +goose Up\nALTER TABLE note ADD body TEXT;\nINSERT INTO note (body) VALUES ('hi');\n" +
				"-- +goose Down\nALTER TABLE note DROP body;"),
		})
		check(t, err)
		for range 2 {
			applied, err := provider.Up(t.Context())
			check(t, err)
			seen += fmt.Sprintln(len(applied), notes(t, db))
		}
		undone, err := provider.DownTo(t.Context(), 0)
		check(t, err)
		return seen + fmt.Sprintln(len(undone))
	})
}

func TestGolangMigrate(t *testing.T) {
	library(t, func(t *testing.T, db *sql.DB) (seen string) {
		source, err := iofs.New(fstest.MapFS{
			"1_note.up.sql": file("CREATE TABLE note (id SERIAL PRIMARY KEY, body TEXT);"), "1_note.down.sql": file("DROP TABLE note;"),
			"2_row.up.sql": file("INSERT INTO note (body) VALUES ('hi');"), "2_row.down.sql": file("DELETE FROM note;"),
		}, ".")
		check(t, err)
		driver, err := migratemysql.WithInstance(db, &migratemysql.Config{})
		check(t, err)
		m, err := migrate.NewWithInstance("iofs", source, "mysql", driver)
		check(t, err)
		defer m.Close()
		for range 2 {
			seen += fmt.Sprintln(m.Up(), notes(t, db))
		}
		seen += fmt.Sprintln(m.Version())
		return seen + fmt.Sprintln(m.Down(), m.Drop())
	})
}

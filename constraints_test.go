package relkey_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/sqldriver"
)

func TestDeclaredChecks(t *testing.T) {
	type before struct {
		ID    int64 `relkey:"id,pk"`
		Stock int
	}
	type after struct {
		ID    int64 `relkey:"id,pk"`
		Stock int
		Tags  []string
		Since *time.Time
	}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		migrate, old := relkey.WithMigration(), relkey.WithCheck("stocked", relkey.Ge("stock", 0))
		table := define[before](t, db, "t", old)
		ok(t, table.Insert(ctx, &before{1, 5}))
		err := errOf(table.Patch(ctx, 1, relkey.Add("stock", -6)))
		fails(t, err, relkey.ErrConstraint)
		failure, _ := errors.AsType[*relkey.Error](err)
		equal(t, failure.Index, "stocked")
		fails(t, defineErr[before](db, "t", relkey.WithCheck("stocked", relkey.Gt("stock", 5)), migrate), relkey.ErrConstraint)

		checks := []relkey.TableOption{
			relkey.WithCheck("stocked", relkey.Between("stock", -1, 9)),
			relkey.WithCheck("clean", relkey.And(relkey.HasNone("tags", "it's"), relkey.Gt("since", january(1)))),
		}
		fails(t, defineErr[before](db, "t", checks[0]), relkey.ErrSchema, "stocked", "WithMigration")
		define[after](t, db, "t", append(checks, migrate)...)
		newer := define[after](t, db, "t", checks...)
		fails(t, errOf(newer.Patch(ctx, 1, relkey.AddTags("tags", "it's"))), relkey.ErrConstraint, "clean")
		fails(t, errOf(newer.Patch(ctx, 1, relkey.Set("since", january(1)))), relkey.ErrConstraint, "clean")

		// The older program starts again, and leaves the newer check.
		equal(t, must(define[before](t, db, "t", old, migrate).Patch(ctx, 1, relkey.Add("stock", -6))).Stock, -1)
		runSQL(t, db, "ALTER TABLE t DROP CONSTRAINT stocked")
		fails(t, defineErr[before](db, "t", checks[0], migrate), relkey.ErrSchema, "was dropped")

		fails(t, defineErr[before](db, "u", relkey.WithCheck("c", relkey.And())), relkey.ErrInvalid, "empty")
		fails(t, defineErr[before](db, "u", relkey.WithCheck("c", relkey.Eq("stok", 1))), relkey.ErrSchema, "stok")
		fails(t, defineErr[before](db, "u", old, old), relkey.ErrInvalid, "two checks")
	})
}

func TestUniqueAmongSomeRows(t *testing.T) {
	type account struct {
		ID      int64 `relkey:"id,pk,auto"`
		Email   string
		Deleted bool
		Logins  int
	}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		migrate, everywhere := relkey.WithMigration(), relkey.WithUnique("email")
		living := relkey.WithUniqueWhere(relkey.Eq("deleted", false), "email")
		ok(t, define[account](t, db, "t", everywhere).Insert(ctx, &account{Email: "a"}))
		define[account](t, db, "t", living, migrate)
		runSQL(t, db, "ALTER TABLE t DROP INDEX email")
		fails(t, defineErr[account](db, "t", everywhere, migrate), relkey.ErrSchema, "was dropped")

		table := define[account](t, db, "t", living)
		byEmail := table.By("email")
		fails(t, table.Insert(ctx, &account{Email: "a"}), relkey.ErrDuplicate)
		must(byEmail.Patch(ctx, "a", relkey.Set("deleted", true)))
		fails(t, errOf(byEmail.Get(ctx, "a")), relkey.ErrNotFound, "email = 'a'")
		again := account{Email: "a"}
		equal(t, must(byEmail.Upsert(ctx, &again)), true)
		equal(t, must(byEmail.Upsert(ctx, &account{Email: "a"}, relkey.Add("logins", 1))), false)
		equal(t, must(byEmail.Get(ctx, "a")), account{ID: again.ID, Email: "a", Logins: 1})
		ok(t, byEmail.Update(ctx, &account{Email: "a", Logins: 7}))
		fails(t, errOf(table.Patch(ctx, 1, relkey.Set("deleted", false))), relkey.ErrDuplicate)

		named := table.Where(relkey.Eq("email", "a"))
		finds(t, named.Where(relkey.Eq("deleted", false)), again.ID)
		fails(t, errOf(named.Where(relkey.Eq("deleted", true)).All(ctx)), relkey.ErrLimit)
		finds(t, named.Where(relkey.Eq("deleted", true)).AllowFullScan(), 1)
	}, relkey.WithoutFullScans())
}

func TestGeneratedUUIDs(t *testing.T) {
	type manual struct {
		ID uuid.UUID `relkey:"id,pk"`
	}
	type generated struct {
		ID    uuid.UUID `relkey:"id,pk,auto"`
		Token string    `relkey:",auto,unique"`
	}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		ok(t, define[manual](t, db, "t").Insert(ctx, &manual{uuid.UUID{15: 1}}))
		fails(t, defineErr[generated](db, "t"), relkey.ErrSchema, "WithMigration")
		table := define[generated](t, db, "t", relkey.WithMigration())
		rows := make([]generated, 20)
		ok(t, table.InsertMany(ctx, rows[1:]))
		equal(t, must(table.Upsert(ctx, &rows[0])), true)
		runSQL(t, db, "INSERT INTO t () VALUES ()")
		stored := must(table.OrderBy("id").All(ctx))
		equal(t, stored[1:21], append(rows[1:], rows[0]))
		for _, row := range stored[1:] {
			equal(t, [2]uuid.Version{row.ID.Version(), uuid.MustParse(row.Token).Version()}, [2]uuid.Version{7, 7})
		}
		equal(t, uuid.MustParse(stored[0].Token).Version(), 7)
		own := generated{ID: uuid.UUID{15: 2}}
		ok(t, define[generated](t, db, "u").Insert(ctx, &own))
		equal(t, own.ID, uuid.UUID{15: 2})
	})
}

func TestAddingAndRemovingTags(t *testing.T) {
	type note struct {
		ID      int64    `relkey:"id,pk"`
		Tags    []string `relkey:",set"`
		Readers []int    `relkey:",set,nullzero"`
		Edits   int
	}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		notes := define[note](t, db, "note")
		ok(t, notes.InsertMany(ctx, []note{{ID: 1, Tags: []string{"a", "b", "a"}}, {ID: 2}}))
		row := must(notes.Patch(ctx, 1, relkey.AddTags("tags", "c", "b", "c"), relkey.RemoveTags("tags", "a", "z"), relkey.RemoveTags("readers", 1)))
		equal(t, row, note{ID: 1, Tags: []string{"b", "c"}})
		row.Tags = nil
		ok(t, notes.Update(ctx, &row, relkey.AddTags("tags", "d")))
		equal(t, row.Tags, []string{"b", "c", "d"})
		equal(t, must(notes.Upsert(ctx, &row, relkey.RemoveTags("tags", []string{"c", "d"}))), false)
		equal(t, must(notes.Upsert(ctx, &note{ID: 3}, relkey.AddTags("tags", "b"))), true)
		equal(t, must(notes.Where(relkey.Lt("id", 3)).Patch(ctx, relkey.AddTags("tags", "b", "e"), relkey.Add("edits", 1))), 2)
		equal(t, must(notes.Where(relkey.HasAll("tags", "b")).OrderBy("id").All(ctx)),
			[]note{{1, []string{"b", "e"}, nil, 1}, {2, []string{"b", "e"}, nil, 1}})

		fails(t, errOf(notes.Patch(ctx, 9, relkey.AddTags("tags", "x"))), relkey.ErrNotFound)
		fails(t, errOf(notes.Patch(ctx, 1, relkey.AddTags("tags", "x"), relkey.If(relkey.Gt("edits", 1)))), relkey.ErrUnmet)
		fails(t, errOf(notes.Patch(ctx, 1, relkey.AddTags("edits", 1))), relkey.ErrInvalid, "not a list")
		fails(t, notes.Insert(ctx, &note{ID: 4}, relkey.AddTags("tags", "x")), relkey.ErrInvalid, "AddTags")

		race(t, 8, func(i int) error { return errOf(notes.Patch(ctx, 3, relkey.AddTags("readers", i))) })
		equal(t, slices.Sorted(slices.Values(must(notes.Get(ctx, 3)).Readers)), []int{0, 1, 2, 3, 4, 5, 6, 7})
	})
}

func TestARenameSurvivesARollingDeploy(t *testing.T) {
	type previous struct {
		ID     int64  `relkey:"id,pk,auto"`
		Name   string `relkey:"name,unique"`
		Points int    `relkey:"points,score"`
	}
	type next struct {
		ID    int64  `relkey:"id,pk,auto"`
		Login string `relkey:"login,unique,was=name"`
		Score int    `relkey:"score,score,was=points"`
	}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		old := define[previous](t, db, "t")
		options := []relkey.TableOption{
			relkey.WithMigration(), relkey.WithIndex("score", "login"), relkey.WithCheck("positive", relkey.Gt("score", 0)),
		}
		table := define[next](t, db, "t", options...)
		ok(t, old.Insert(ctx, &previous{Name: "ada", Points: 1}))
		use := func(score int) {
			equal(t, must(table.By("login").Patch(ctx, "ada", relkey.Add("score", 1))), next{1, "ada", score})
			finds(t, table.Where(relkey.Eq("login", "ada")).OrderBy("score"), 1)
			equal(t, must(table.Rank(ctx, 1, "score")), 1)
			equal(t, must(relkey.Select[struct{ Login string }](table.Query()).First(ctx)).Login, "ada")
		}
		use(2)
		equal(t, must(define[previous](t, db, "t", options[0]).Get(ctx, 1)), previous{1, "ada", 2})

		runSQL(t, db, "ALTER TABLE t RENAME COLUMN name TO login, RENAME COLUMN points TO score")
		use(3)
		define[next](t, db, "t", options[1:]...)
		define[next](t, db, "fresh")
		runSQL(t, db, "SELECT login, score FROM fresh")
	})
}

func TestRenewingATimeToLive(t *testing.T) {
	type session struct {
		Token string `relkey:"token,pk"`
	}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		sessions := define[session](t, db, "session", relkey.WithTTL(time.Hour))
		ok(t, sessions.Insert(ctx, &session{"a"}, relkey.ExpireIn(10*time.Minute)))
		must(sessions.Upsert(ctx, &session{"a"}))
		equal(t, must(sessions.TTL(ctx, "a")) <= 10*time.Minute, true)
		for _, token := range []string{"a", "b"} {
			must(sessions.Upsert(ctx, &session{token}, relkey.Renew()))
			equal(t, must(sessions.TTL(ctx, token)) > 30*time.Minute, true)
		}
		lasting := define[session](t, db, "lasting", relkey.WithExpiry())
		fails(t, errOf(lasting.Upsert(ctx, &session{"a"}, relkey.Renew())), relkey.ErrSchema, "WithTTL")
	})
}

func TestAFailedIfIsNotContention(t *testing.T) {
	db := open(t, servertest.Redis(t))
	users := define[User](t, db, "login")
	ok(t, users.Insert(ctx, &User{Name: "ada"}))
	for _, condition := range []relkey.Condition{relkey.Eq("login_times", 1), relkey.Gt("login_times", 0)} {
		remove := func(ctx context.Context) error { return users.Delete(ctx, 1, relkey.If(condition)) }
		for _, err := range []error{remove(ctx), db.Transact(ctx, remove)} {
			fails(t, err, relkey.ErrUnmet)
			fails(t, err, relkey.ErrConflict)
		}
	}
	pool := sql.OpenDB(sqldriver.NewConnector(db))
	defer pool.Close()
	tx := must(pool.Begin())
	must(tx.Exec("SELECT * FROM login"))
	must(users.Patch(ctx, 1, relkey.Add("login_times", 1)))
	_, err := tx.Exec("UPDATE login SET name = 'bob'")
	err = errors.Join(err, tx.Rollback())
	fails(t, err, relkey.ErrConflict)
	equal(t, errors.Is(err, relkey.ErrUnmet), false)
}

// These were names before they were options.
func TestColumnsNamedAsNewerOptions(t *testing.T) {
	type row struct {
		ID   int64  `relkey:"id,pk"`
		N    int    `relkey:"count"`
		Text string `relkey:"fulltext"`
	}
	table := define[row](t, open(t, "mem:"), "t")
	ok(t, table.Insert(ctx, &row{1, 2, "x"}))
	finds(t, table.Where(relkey.Eq("count", 2), relkey.Eq("fulltext", "x")), 1)
}

// An export and an import keep only the text of expressions.
func TestDeclarationsSurviveTheirSQL(t *testing.T) {
	type row struct {
		ID    string `relkey:"id,pk,auto"`
		Title string `relkey:",fulltext"`
		Count uint
		Ratio float64
		Done  bool
		Due   time.Time `relkey:",nullzero"`
		Tags  []string
		Specs specs
	}
	options := []relkey.TableOption{
		relkey.WithUniqueWhere(relkey.And(relkey.Eq("done", false), relkey.IsNull("due")), "title", "specs.brand"),
		relkey.WithIndex("specs.made", "specs.cost", "specs.the rating", "specs.stock", "specs.Box.Sealed"),
		relkey.WithCheck("numbers", relkey.And(relkey.Between("count", uint(1), 9), relkey.Gt("ratio", -0.5), relkey.Ne("count", -3))),
		relkey.WithCheck("others", relkey.Or(relkey.Lt("due", january(1)), relkey.HasAny("tags", "a", `b'\`), relkey.Contains("title", "%"))),
	}
	db := open(t, "mem:")
	define[row](t, db, "t", options...)
	text := createText(t, db)
	runSQL(t, db, "DROP TABLE t", strings.TrimPrefix(text, "t|"))
	define[row](t, db, "t", options...)
	equal(t, createText(t, db), text)
}

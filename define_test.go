package relkey_test

import (
	"context"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func defineErr[T any](db *relkey.DB, name string, options ...relkey.TableOption) error {
	return errOf(relkey.Define[T](ctx, db, name, options...))
}

type keyed[V any] struct {
	ID    int `relkey:"id,pk"`
	Field V
}

func TestBadDeclarationsCreateNothing(t *testing.T) {
	db := open(t, "mem:")
	for word, err := range map[string]error{
		"must be a struct":      defineErr[*User](db, "t"),
		"no exported fields":    defineErr[struct{}](db, "t"),
		"option pk":             defineErr[struct{ ID int }](db, "t"),
		"chan int":              defineErr[keyed[chan int]](db, "t"),
		"**int":                 defineErr[keyed[**int]](db, "t"),
		"interface {}":          defineErr[keyed[any]](db, "t"),
		"struct { hidden int }": defineErr[keyed[struct{ hidden int }]](db, "t"),
		"decimal(12,2)":         defineErr[keyed[decimal.Decimal]](db, "t"),
		"not a pointer":         defineErr[struct{ *User }](db, "t"),
		"has this column": defineErr[struct {
			User
			Name string
		}](db, "t"),
		`unknown option "uniq"`: defineErr[struct {
			ID int `relkey:"id,pk,uniq"`
		}](db, "t"),
		`write ",unique"`: defineErr[struct {
			User
			Email string `relkey:"unique"`
		}](db, "t"),
		`write ",pk,auto"`: defineErr[struct {
			ID int `relkey:"pk,auto"`
		}](db, "t"),
		"score index": defineErr[struct {
			ID string `relkey:"id,pk,score"`
		}](db, "t"),
		"needs a name":   defineErr[User](db, ""),
		"unknown layout": defineErr[User](db, "t", relkey.WithLayout("heap")),
		"time to live":   defineErr[User](db, "t", relkey.WithTTL(0)),
		"DB is nil":      defineErr[User](nil, "t"),
	} {
		fails(t, err, relkey.ErrInvalid, word)
	}
	fails(t, defineErr[Book](db, "t"), relkey.ErrSchema, "author")
	fails(t, defineErr[User](db, "t", relkey.WithIndex("nope")), relkey.ErrSchema, "nope")
	fails(t, errOf(relkey.Bind[User](ctx, db, "t")), relkey.ErrSchema, "no such table")
	equal(t, len(runSQL(t, db, "SHOW TABLES")), 0)
}

func TestMismatchesNameTheField(t *testing.T) {
	db := open(t, "mem:")
	runSQL(t, db, "CREATE TABLE t (id INT PRIMARY KEY, field INT, name VARCHAR(9) COLLATE utf8mb4_bin, KEY (name))")
	type key struct {
		Field int `relkey:",pk"`
	}
	type auto struct {
		ID int `relkey:",auto"`
	}
	type unique struct {
		Name string `relkey:",unique"`
	}
	type nocase struct {
		Name string `relkey:",nocase"`
	}
	type ref struct {
		Field int `relkey:",ref=t"`
	}
	type extra struct{ Age int }
	for word, err := range map[string]error{
		".Field: time.Time": defineErr[keyed[time.Time]](db, "t", relkey.WithMigration()),
		"key.Field":         defineErr[key](db, "t", relkey.WithMigration()),
		"auto.ID":           defineErr[auto](db, "t", relkey.WithMigration()),
		"nocase.Name":       defineErr[nocase](db, "t", relkey.WithMigration()),
		"layout is hash":    defineErr[keyed[int]](db, "t", relkey.WithMigration(), relkey.WithLayout(relkey.LayoutJSON)),
		"unique.Name":       defineErr[unique](db, "t"),
		"ref.Field":         defineErr[ref](db, "t"),
		"extra.Age":         defineErr[extra](db, "t"),
		"cannot expire":     defineErr[keyed[int]](db, "t", relkey.WithExpiry()),
		"(field, name)":     defineErr[keyed[int]](db, "t", relkey.WithIndex("field", "name")),
	} {
		fails(t, err, relkey.ErrSchema, "table t", word)
	}
	ok(t, defineErr[keyed[*int]](db, "t", relkey.WithIndex("NAME"), relkey.WithUnique("id")))
}

type newerUser struct {
	User
	Email  *string `relkey:"email,unique"`
	Points int     `relkey:"points,score,default=10"`
	Active bool    `relkey:",default=true"`
	Boss   *int64  `relkey:"boss,ref=login"`
}

func TestMigration(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		old := define[User](t, db, "login")
		ok(t, old.InsertMany(ctx, []User{{Name: "a", Logins: 1}, {Name: "b", Logins: 1}}))
		fails(t, defineErr[newerUser](db, "login"), relkey.ErrSchema, "newerUser.Email", "WithMigration")
		fails(t, defineErr[User](db, "login", relkey.WithMigration(), relkey.WithUnique("login_times")), relkey.ErrDuplicate)

		type required struct {
			Email string `relkey:"email,unique"`
		}
		fails(t, defineErr[required](db, "login", relkey.WithMigration()), relkey.ErrSchema, "required.Email", "nullzero")

		users := define[newerUser](t, db, "login", relkey.WithMigration(), relkey.WithIndex("login_times", "points"))
		equal(t, must(users.Get(ctx, 1)), newerUser{User{ID: 1, Name: "a", Logins: 1}, nil, 10, true, nil})
		must(users.Patch(ctx, 1, relkey.Set("email", "a@example.com"), relkey.Add("points", 1)))
		fails(t, errOf(users.Patch(ctx, 1, relkey.Set("boss", 9))), relkey.ErrConstraint)

		// The previous release starts again, and neither drops nor overwrites anything.
		old = define[User](t, db, "login", relkey.WithMigration())
		ok(t, old.Update(ctx, &User{ID: 1, Name: "c"}))
		ok(t, old.Insert(ctx, &User{Name: "d"}))
		equal(t, must(users.By("email").Get(ctx, "a@example.com")).Points, 11)
		finds(t, old.Where(relkey.Eq("points", 10)).OrderBy("user_id"), 2, 3)

		runSQL(t, db, "ALTER TABLE login DROP COLUMN active")
		fails(t, errOf(users.Get(ctx, 1)), relkey.ErrSchema, "newerUser.Active")
		ok(t, old.Truncate(ctx))
		finds(t, old.Query().AllowFullScan())
		ok(t, old.Drop(ctx))
		fails(t, old.Insert(ctx, &User{}), relkey.ErrSchema, "no such table")
	}, relkey.WithoutFullScans())
}

func TestRollingDeploy(t *testing.T) {
	db := open(t, servertest.Redis(t))
	clients := []*relkey.DB{db, twin(t, db), twin(t, db), twin(t, db)}
	race(t, len(clients), func(i int) error { return defineErr[User](clients[i], "login") })
	old := define[User](t, db, "login")
	ok(t, old.Insert(ctx, &User{Name: "a"}))

	deploying, finish := context.WithCancel(ctx)
	var logins int64
	race(t, 2, func(role int) (err error) {
		if role == 0 {
			defer finish()
			race(t, 3, func(i int) error { return defineErr[newerUser](clients[i+1], "login", relkey.WithMigration()) })
		}
		for ; role == 1 && err == nil && deploying.Err() == nil; logins++ {
			_, err = old.Patch(ctx, 1, relkey.Add("login_times", 1))
		}
		return err
	})
	equal(t, must(define[newerUser](t, db, "login").Get(ctx, 1)).Logins, logins)
	once := open(t, "mem:")
	define[newerUser](t, once, "login")
	equal(t, runSQL(t, db, "SHOW INDEX FROM login"), runSQL(t, once, "SHOW INDEX FROM login"))
}

func TestTimesToLive(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		users := define[User](t, db, "login")
		ok(t, users.Insert(ctx, &User{Name: "older"}))
		fails(t, users.Insert(ctx, &User{}, relkey.ExpireIn(time.Hour)), relkey.ErrSchema, "WithExpiry")
		hours := func(name string) float64 { return must(users.By("name").TTL(ctx, name)).Round(time.Hour).Hours() }

		users = define[User](t, db, "login", relkey.WithMigration(), relkey.WithTTL(time.Hour))
		ok(t, users.Insert(ctx, &User{Name: "table"}))
		ok(t, users.Insert(ctx, &User{Name: "never"}, relkey.Persist()))
		users = define[User](t, db, "login", relkey.WithMigration(), relkey.WithTTL(2*time.Hour))
		ok(t, users.Insert(ctx, &User{Name: "release"}))
		must(users.By("name").Upsert(ctx, &User{Name: "row"}, relkey.ExpireIn(3*time.Hour)))
		must(users.By("name").Upsert(ctx, &User{Name: "row", Logins: 1}))
		equal(t, []float64{hours("older"), hours("table"), hours("never"), hours("release"), hours("row")}, []float64{0, 1, 0, 2, 3})
		must(users.Patch(ctx, 2, relkey.Persist()))
		equal(t, must(users.TTL(ctx, 2)), 0)
		fails(t, errOf(users.TTL(ctx, 99)), relkey.ErrNotFound)
	})
}

func TestReadsFailOnceAColumnIsDropped(t *testing.T) {
	for _, column := range []string{"field TEXT", "field TEXT NOT NULL"} {
		db := open(t, servertest.Redis(t))
		runSQL(t, db, "CREATE TABLE t (id INT PRIMARY KEY, "+column+")", "INSERT INTO t VALUES (1, 'a')")
		table := must(relkey.Bind[keyed[*string]](ctx, twin(t, db), "t"))
		equal(t, *must(table.Get(ctx, 1)).Field, "a")
		runSQL(t, db, "ALTER TABLE t DROP COLUMN field")
		fails(t, errOf(table.Get(ctx, 1)), relkey.ErrSchema, "Field")
	}
}

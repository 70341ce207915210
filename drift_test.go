package relkey_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

type itemV1 struct {
	ID    int64     `relkey:"id,pk"`
	Price float64   `relkey:",type=decimal(10,2),index"`
	Name  string    `relkey:",type=varchar(3)"`
	State string    `relkey:",type=enum(new,paid),default=new"`
	At    time.Time `relkey:",type=datetime"`
	Stock int16     `relkey:",default=1"`
	Ratio float32
}

type itemV2 struct {
	ID    int64     `relkey:"id,pk"`
	Price float64   `relkey:",type=decimal(12,4),index"`
	Name  string    `relkey:",type=varchar(9)"`
	State string    `relkey:",type=enum(new,sent),default=new"`
	At    time.Time `relkey:",type=datetime(3)"`
	Stock *int64    `relkey:",type=bigint,default=2"`
	Ratio float64
}

func createText(t *testing.T, db *relkey.DB) string {
	return strings.Join(runSQL(t, db, "SHOW CREATE TABLE t"), "")
}

func TestDefineRefusesWhatAColumnCannotHold(t *testing.T) {
	db := open(t, "mem:")
	define[itemV1](t, db, "t")
	type (
		scale struct {
			Price float64 `relkey:",type=decimal(10,4)"`
		}
		digits struct {
			Price float64 `relkey:",type=decimal(11,2)"`
		}
		length struct {
			Name string `relkey:",type=varchar(4)"`
		}
		members struct {
			State string `relkey:",type=enum(new,sent)"`
		}
		fraction struct {
			At time.Time `relkey:",type=datetime(3)"`
		}
		unsigned struct {
			Stock int `relkey:",type=smallint unsigned"`
		}
		fallback struct {
			Stock int `relkey:",default=2"`
		}
		zero struct {
			Stock int `relkey:",nullzero"`
		}
		pointer struct{ Stock *int }
		double  struct{ Ratio float64 }
		other   struct {
			Price string `relkey:",type=varchar(20)"`
		}
	)
	for field, err := range map[string]error{
		"scale.Price": defineErr[scale](db, "t"), "digits.Price": defineErr[digits](db, "t"),
		"length.Name": defineErr[length](db, "t"), "members.State": defineErr[members](db, "t"),
		"fraction.At": defineErr[fraction](db, "t"), "unsigned.Stock": defineErr[unsigned](db, "t"),
		"fallback.Stock": defineErr[fallback](db, "t"), "zero.Stock": defineErr[zero](db, "t"),
		"pointer.Stock": defineErr[pointer](db, "t"), "double.Ratio": defineErr[double](db, "t"),
	} {
		fails(t, err, relkey.ErrSchema, field, "WithMigration")
	}
	fails(t, defineErr[other](db, "t", relkey.WithMigration()), relkey.ErrSchema, "other.Price", "ALTER TABLE")

	// Bind holds a struct only to what its tags say.
	fails(t, errOf(relkey.Bind[scale](ctx, db, "t")), relkey.ErrSchema, "scale.Price")
	must(relkey.Bind[pointer](ctx, db, "t"))
	must(relkey.Bind[double](ctx, db, "t"))
}

func TestMigrationWidensAndTheOldReleaseLeavesIt(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		at := day(2026, 1, 1)
		old := define[itemV1](t, db, "t", relkey.WithTTL(time.Hour))
		ok(t, old.Insert(ctx, &itemV1{1, 1.25, "a", "paid", at, 3, 0.5}))
		items := define[itemV2](t, db, "t", relkey.WithTTL(2*time.Hour), relkey.WithMigration())
		wide := itemV2{2, 0.0049, "long name", "sent", at.Add(time.Millisecond), nil, 0.1}
		ok(t, items.Insert(ctx, new(wide)))
		want := []itemV2{wide, {1, 1.25, "a", "paid", at, new(int64(3)), 0.5}}
		equal(t, must(items.OrderBy("price").All(ctx)), want)

		migrated := createText(t, db)
		define[itemV1](t, db, "t", relkey.WithTTL(time.Hour))
		old = define[itemV1](t, db, "t", relkey.WithTTL(time.Hour), relkey.WithMigration())
		equal(t, createText(t, db), migrated)
		hours := func(id int64) float64 {
			ok(t, old.Insert(ctx, &itemV1{ID: id, State: "new"}))
			return must(old.TTL(ctx, id)).Round(time.Hour).Hours()
		}
		equal(t, hours(3), 2)
		fails(t, defineErr[itemV2](db, "t", relkey.WithTTL(3*time.Hour)), relkey.ErrSchema, "2h", "3h")
		fails(t, defineErr[itemV2](db, "t", relkey.WithExpiry()), relkey.ErrSchema, "2h")

		// ALTER TABLE goes back, and the newer release does not undo that either.
		runSQL(t, db, "ALTER TABLE t COMMENT 'relkey: ttl=1h'")
		fails(t, defineErr[itemV2](db, "t", relkey.WithTTL(2*time.Hour), relkey.WithMigration()), relkey.ErrSchema)
		equal(t, hours(4), 1)
		runSQL(t, db, "ALTER TABLE t COMMENT 'relkey: ttl=rows'")
		fails(t, defineErr[itemV2](db, "t", relkey.WithTTL(2*time.Hour), relkey.WithMigration()), relkey.ErrSchema)
		equal(t, hours(5), 0)
	})
}

func TestGoingBackToATimeToLiveIsNotIgnored(t *testing.T) {
	type row struct {
		ID int64 `relkey:"id,pk"`
	}
	for name, c := range map[string]struct{ first, second relkey.TableOption }{
		"longer":    {relkey.WithTTL(720 * time.Hour), relkey.WithTTL(time.Minute)},
		"unlimited": {relkey.WithExpiry(), relkey.WithTTL(time.Minute)},
		"limited":   {relkey.WithTTL(time.Hour), relkey.WithExpiry()},
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t, "mem:")
			runSQL(t, db, "CREATE TABLE t (id BIGINT PRIMARY KEY) COMMENT 'Ann''s relkey: keys=named'")
			define[row](t, db, "t", c.first, relkey.WithMigration())
			original := createText(t, db)
			define[row](t, db, "t", c.second, relkey.WithMigration())
			fails(t, defineErr[row](db, "t", c.first), relkey.ErrSchema, "ALTER TABLE")
			err := defineErr[row](db, "t", c.first, relkey.WithMigration())
			fails(t, err, relkey.ErrSchema, "ALTER TABLE")

			// The statement in the error goes back, and changes nothing else.
			_, statement, _ := strings.Cut(err.Error(), "go back with ")
			runSQL(t, db, statement)
			equal(t, createText(t, db), original)
			define[row](t, db, "t", c.first)
		})
	}
}

func TestMigrationDoesNotUndoAlterTable(t *testing.T) {
	type row struct {
		ID    int64   `relkey:"id,pk"`
		Name  string  `relkey:",type=varchar(9),index"`
		Email *string `relkey:",unique"`
		Boss  *int64  `relkey:",ref=t"`
		Note  *string
	}
	for _, c := range []struct{ change, refusal, back string }{
		{"DROP INDEX name", "", "ADD INDEX (name)"},
		{"DROP COLUMN note", "dropped", "ADD note TEXT"},
		{"RENAME COLUMN note TO remark", "renamed to remark", "RENAME COLUMN remark TO note"},
		{"DROP INDEX email", "dropped", "ADD UNIQUE (email)"},
		{"DROP FOREIGN KEY t_ibfk_1", "dropped", "ADD FOREIGN KEY (boss) REFERENCES t (id)"},
		{"MODIFY name VARCHAR(3) NOT NULL", "narrowed", "MODIFY name VARCHAR(20) NOT NULL"},
		{"MODIFY note LONGTEXT NOT NULL", "narrowed", "MODIFY note LONGTEXT"},
	} {
		t.Run(c.change, func(t *testing.T) {
			db := open(t, servertest.Redis(t))
			ok(t, define[row](t, db, "t").Insert(ctx, &row{ID: 1, Note: new("kept")}))
			runSQL(t, db, "ALTER TABLE t "+c.change, "ALTER TABLE t ADD later INT", "CREATE TABLE other LIKE t")
			changed := createText(t, db)
			if err := defineErr[row](db, "t", relkey.WithMigration()); c.refusal == "" {
				ok(t, err)
			} else {
				fails(t, err, relkey.ErrSchema, c.refusal, "ALTER TABLE")
			}
			equal(t, createText(t, db), changed)
			runSQL(t, db, "ALTER TABLE t "+c.back)
			define[row](t, db, "t")
			define[row](t, db, "other", relkey.WithMigration(), relkey.WithNewColumns("note"))
		})
	}
}

func TestARenamedFieldGetsNoEmptyColumn(t *testing.T) {
	type before struct {
		ID   int64 `relkey:"id,pk"`
		Name string
	}
	type renamed struct {
		ID       int64 `relkey:"id,pk"`
		FullName *string
	}
	type grown struct {
		before
		City string
	}
	type partial struct{ Age int }
	type ambiguous struct{ Motto string }
	db := open(t, "mem:")
	migrate := relkey.WithMigration()
	ok(t, define[before](t, db, "t").Insert(ctx, &before{1, "ada"}))
	fails(t, defineErr[renamed](db, "t", migrate), relkey.ErrSchema, "RENAME COLUMN name TO full_name", "WithNewColumns")
	define[grown](t, db, "t", migrate)
	// A field may get another type along with its new name.
	fails(t, defineErr[partial](db, "t", migrate), relkey.ErrSchema, `WithNewColumns("age")`)
	define[partial](t, db, "t", migrate, relkey.WithNewColumns("age"))
	fails(t, defineErr[ambiguous](db, "t", migrate), relkey.ErrSchema, `WithNewColumns("motto")`)
	fails(t, defineErr[ambiguous](db, "t", migrate, relkey.WithNewColumns("moto")), relkey.ErrInvalid, "moto")
	define[ambiguous](t, db, "t", migrate, relkey.WithNewColumns("motto"))

	runSQL(t, db, "ALTER TABLE t RENAME COLUMN name TO full_name")
	equal(t, must(define[renamed](t, db, "t", migrate).Get(ctx, 1)), renamed{1, new("ada")})
}

func TestUpdateGivesNoElementTheMembersOfAnother(t *testing.T) {
	type oldUser struct{ Name string }
	type newUser struct {
		Name  string
		Admin bool `json:",omitempty"`
	}
	type row[U any] struct {
		ID    int64 `relkey:"id,pk"`
		Users []U
	}
	db := open(t, "mem:")
	older, newer := define[row[oldUser]](t, db, "t"), define[row[newUser]](t, db, "t")
	stored := []newUser{{"alice", true}, {"bob", false}}
	ok(t, newer.Insert(ctx, &row[newUser]{1, stored}))
	written := []oldUser{{"mallory"}, {"bob"}}
	fails(t, older.Update(ctx, &row[oldUser]{1, written}), relkey.ErrSchema, "Users", "Set")
	equal(t, must(newer.Get(ctx, 1)).Users, stored)
	must(older.Patch(ctx, 1, relkey.Set("users", written)))
	equal(t, must(newer.Get(ctx, 1)).Users, []newUser{{"mallory", false}, {"bob", false}})
}

func TestUpdateKeepsJSONMembersThatItDoesNotKnow(t *testing.T) {
	type oldProfile struct {
		Name string `json:"name,omitempty"`
	}
	type newProfile struct {
		Name string `json:"name,omitempty"`
		Age  int    `json:"age"`
	}
	type row[P any] struct {
		ID      int64 `relkey:"id,pk"`
		Version int
		Profile P
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		older, newer := define[row[oldProfile]](t, db, "t"), define[row[newProfile]](t, db, "t")
		ok(t, newer.Insert(ctx, &row[newProfile]{1, 0, newProfile{"a", 30}}))
		for i, write := range []func(*row[oldProfile]) error{
			func(r *row[oldProfile]) error { return older.Update(ctx, r) },
			func(r *row[oldProfile]) error { return errOf(older.Upsert(ctx, r)) },
			func(r *row[oldProfile]) error { return older.Update(ctx, r, relkey.If(relkey.Eq("version", 0))) },
			func(r *row[oldProfile]) error { return older.Update(ctx, r, relkey.If(relkey.Lt("version", 1))) },
			func(r *row[oldProfile]) error {
				return db.Transact(ctx, func(ctx context.Context) error { return older.Update(ctx, r) })
			},
		} {
			name := strings.Repeat("b", i)
			ok(t, write(&row[oldProfile]{1, 0, oldProfile{name}}))
			equal(t, must(newer.Get(ctx, 1)).Profile, newProfile{name, 30})
		}
		stale := relkey.If(relkey.Eq("version", 9))
		fails(t, older.Update(ctx, &row[oldProfile]{ID: 1}, stale), relkey.ErrConflict, "version")
		fails(t, older.Update(ctx, &row[oldProfile]{ID: 2}), relkey.ErrNotFound)
		equal(t, must(older.Upsert(ctx, &row[oldProfile]{ID: 2})), true)
		equal(t, traced(func(ctx context.Context) { ok(t, older.Update(ctx, &row[oldProfile]{ID: 2})) }).RoundTrips(), 1)

		// The newer release alone writes the age, so it always reads back its own.
		race(t, 4, func(role int) (err error) {
			for i := 0; err == nil && i < 25; i++ {
				if role > 0 {
					err = older.Update(ctx, &row[oldProfile]{1, 0, oldProfile{fmt.Sprint(role, i)}})
				} else if err = newer.Update(ctx, &row[newProfile]{1, 0, newProfile{"a", i}}); err == nil {
					if age := must(newer.Get(ctx, 1)).Profile.Age; age != i {
						err = fmt.Errorf("the age is %d, not %d", age, i)
					}
				}
			}
			return err
		})
	})
}

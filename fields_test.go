package relkey_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

type (
	stamps struct {
		At   time.Time `relkey:"at,score"`
		Wait time.Duration
	}
	address struct {
		Street string
		Floor  int64
	}
	everything struct {
		ID int64 `relkey:"id,pk,auto"`
		stamps
		Bool    bool
		I8      int8
		I16     int16
		I32     int32
		Int     int
		U8      uint8
		U64     uint64
		F32     float32
		F64     float64
		Complex complex128
		Text    string
		Bytes   []byte
		Hash    [4]byte
		Day     time.Time `relkey:",type=date"`

		Pointer  *string
		Blob     *[]byte
		NullInt  sql.NullInt64
		NullTime sql.Null[time.Time]
		Optional string `relkey:",nullzero"`

		Price    decimal.Decimal     `relkey:",type=decimal(30,4)"`
		Discount decimal.NullDecimal `relkey:",type=decimal(5,2)"`
		UUID     uuid.UUID
		Parent   uuid.NullUUID
		Addr     netip.Addr
		Level    slog.Level
		Big      *big.Int

		Home   address
		Counts map[string]int64
		Raw    json.RawMessage
		Any    any `relkey:",json"`
		Tags   []string
		TagIDs []int64     `relkey:",set"`
		Owners []uuid.UUID `relkey:",set"`

		Skipped string `relkey:"-"`
	}
)

func filled() everything {
	id := uuid.MustParse("123e4567-e89b-12d3-a456-426614174000")
	return everything{
		0, stamps{time.Date(2026, 12, 25, 1, 2, 3, 456789000, time.UTC), -time.Nanosecond},
		true, math.MinInt8, math.MaxInt16, math.MinInt32, math.MaxInt64, 255, math.MaxUint64, 0.1, math.SmallestNonzeroFloat64, 1.5 - 2i,
		"a\x00\"é😀 ", []byte{0, 0xff, '"'}, [4]byte{1, 0, 0xfe, 0}, day(9999, 12, 31),
		new(""), new([]byte{}), sql.NullInt64{Valid: true}, sql.Null[time.Time]{Valid: true}, "x",
		decimal.RequireFromString("12345678901234567890.1234"), decimal.NewNullDecimal(decimal.RequireFromString("-0.25")),
		id, uuid.NullUUID{UUID: id, Valid: true}, netip.MustParseAddr("::1"), slog.LevelWarn, new(big.Int).Lsh(big.NewInt(1), 100),
		address{"<b>", math.MaxInt64}, map[string]int64{"a": 1}, json.RawMessage(`[1.10,{}]`), json.Number("9007199254740993"),
		[]string{"b", "a", "b", ""}, []int64{-1, math.MaxInt64}, []uuid.UUID{id}, "",
	}
}

func TestEveryFieldComesBackExactly(t *testing.T) {
	for _, layout := range []relkey.Layout{relkey.LayoutHash, relkey.LayoutJSON, relkey.LayoutColumns} {
		each(t, func(t *testing.T, db *relkey.DB) {
			table := define[everything](t, db, "everything", relkey.WithLayout(layout))
			full, zero := filled(), everything{}
			ok(t, table.Insert(ctx, &full))
			ok(t, table.Insert(ctx, &zero))
			equal(t, must(table.Get(ctx, 1)), full)
			equal(t, must(table.Query().First(ctx)), full)

			// These two have no spelling for their zero value that reads back as it.
			back := must(table.Get(ctx, 2))
			equal(t, back.Price.IsZero() && string(back.Raw) == "null", true)
			back.Price, back.Raw = decimal.Decimal{}, nil
			equal(t, back, zero)
			finds(t, table.OrderBy("at"), 2, 1)
			finds(t, table.Where(relkey.Eq("at", time.Time{})), 2)
			equal(t, must(table.RankDesc(ctx, 2, "at")), 2)

			for column, value := range map[string]any{
				"at": full.At.In(time.FixedZone("", 3600)), "wait": full.Wait, "bool": true, "i8": -128, "u64": full.U64, "f32": 0.1,
				"f64": full.F64, "complex": full.Complex, "text": full.Text, "bytes": full.Bytes, "hash": full.Hash, "day": "9999-12-31",
				"pointer": full.Pointer, "null_int": 0, "null_time": full.NullTime, "price": full.Price, "discount": -0.25,
				"uuid": full.UUID, "parent": full.UUID.String(), "addr": full.Addr, "level": full.Level, "big": full.Big,
				"home": full.Home, "tags": full.Tags,
			} {
				t.Run(column, func(t *testing.T) {
					finds(t, table.Where(relkey.Eq(column, value)), 1)
					equal(t, must(table.Patch(ctx, 1, relkey.If(relkey.Eq(column, value)), relkey.Set(column, value))), full)
				})
			}
			finds(t, table.Where(relkey.Eq("optional", "")), 2)
			finds(t, table.Where(relkey.HasAll("tag_ids", full.TagIDs), relkey.HasAny("owners", full.UUID), relkey.HasAll("tags", "")), 1)
			equal(t, must(table.Patch(ctx, 1, relkey.Add("price", 0.1), relkey.Add("price", "0.0001"))).Price.String(), "12345678901234567890.2235")

			// Each column has a default, so a struct with none of them can insert.
			type bare struct{ ID int64 }
			ok(t, must(relkey.Bind[bare](ctx, db, "everything")).Insert(ctx, &bare{}))
			third := must(table.Get(ctx, 3))
			third.ID = 2
			equal(t, third, must(table.Get(ctx, 2)))
		})
	}
}

func TestSQLCanMakeAStructsTableAgain(t *testing.T) {
	type row struct {
		everything
		Place   relkey.Point `relkey:",geo"`
		Changed time.Time    `relkey:",updated"`
		Kind    string       `relkey:",type=enum(a,b),default=b"`
	}
	first, second := open(t, "mem:"), open(t, "mem:")
	define[row](t, first, "t", relkey.WithTTL(time.Hour))
	shown := runSQL(t, first, "SHOW CREATE TABLE t")
	statement := strings.TrimPrefix(shown[0], "t|")
	equal(t, runSQL(t, second, statement, "SHOW CREATE TABLE t"), shown)
	full := row{everything: filled(), Kind: "a"}
	table := define[row](t, second, "t", relkey.WithTTL(time.Hour))
	ok(t, table.Insert(ctx, &full))
	equal(t, must(table.Get(ctx, 1)), full)

	_, err := servertest.MariaDB(t).Open(t).Exec(statement)
	if err != nil {
		t.Fatalf("%v in\n%s", err, statement)
	}
}

func TestTimes(t *testing.T) {
	type event struct {
		ID      int64     `relkey:"id,pk,auto"`
		At      time.Time `relkey:"at,score"`
		Day     time.Time `relkey:"day,type=date"`
		Created time.Time `relkey:",created"`
		Updated time.Time `relkey:",updated"`
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		events, start := define[event](t, db, "event"), time.Now().Truncate(time.Microsecond)
		local := time.Date(2026, 1, 1, 0, 30, 0, 123456789, time.FixedZone("", 8*3600))
		e := event{At: local, Day: local}
		ok(t, events.Insert(ctx, &e))
		equal(t, runSQL(t, db, "SELECT at, day FROM event"), []string{"2025-12-31 16:30:00.123456|2026-01-01"})
		equal(t, e.Created.Before(start), false)
		equal(t, must(events.Get(ctx, 1)), event{1, local.UTC().Truncate(time.Microsecond), day(2026, 1, 1), e.Created, e.Created})

		// A struct that was never read does not erase the time of creation.
		fresh := event{ID: 1}
		time.Sleep(time.Millisecond)
		ok(t, events.Update(ctx, &fresh))
		equal(t, fresh.Updated.After(e.Updated), true)
		equal(t, must(events.Get(ctx, 1)), event{ID: 1, Created: e.Created, Updated: fresh.Updated})
		equal(t, redis(t, db, "ZSCORE", "@event:#at", "1"), []string{"-62135596800"})
		fails(t, events.Insert(ctx, &event{At: day(10000, 1, 1)}), relkey.ErrInvalid, "at")
	})
}

func TestStructsFitTablesMadeBySQL(t *testing.T) {
	type legacy struct {
		ID    uint8
		Flag  bool
		Price float64
		Exact string
		Kind  string
		Seen  time.Time
		Made  time.Time
		Lap   time.Duration
		Level slog.Level
		Doc   []string
		Data  []byte
		Note  string
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		runSQL(t, db, `CREATE TABLE legacy (id INT PRIMARY KEY AUTO_INCREMENT, flag BOOL, price DECIMAL(6,2), exact DECIMAL(6,2),
			kind ENUM('a','b'), seen TIMESTAMP NULL, made DATETIME DEFAULT CURRENT_TIMESTAMP, lap TIME(3), level INT, doc JSON, data BLOB,
			note VARCHAR(3), extra INT NOT NULL DEFAULT 7)`)
		table := define[legacy](t, db, "legacy")
		row := legacy{0, true, 1.1, "2.50", "b", time.Time{}, time.Time{}, 90 * time.Second, slog.LevelError, []string{"x"}, nil, "abc"}
		ok(t, table.Insert(ctx, &row))
		equal(t, must(table.Get(ctx, "1")), row)
		equal(t, runSQL(t, db, "SELECT price, seen, lap, level, doc, data, extra, made > '2020-01-01' FROM legacy"),
			[]string{`1.10|0000-00-00 00:00:00|00:01:30.000|8|["x"]|NULL|7|1`})

		matching := table.Where(relkey.Eq("note", "ABC"), relkey.Eq("price", 1.1), relkey.Gt("lap", time.Minute), relkey.HasPrefix("note", "A"))
		equal(t, must(matching.Count(ctx)), 1)

		fails(t, errOf(table.Patch(ctx, 1, relkey.Set("note", "abcd"))), relkey.ErrInvalid, "note", "too long")
		runSQL(t, db, "UPDATE legacy SET note = NULL")
		fails(t, errOf(table.Get(ctx, 1)), relkey.ErrSchema, "legacy.Note", "NULL", "nullzero")
		fails(t, errOf(table.Patch(ctx, 1, relkey.Add("extra", 1))), relkey.ErrOutcomeUnknown, "was applied")
		runSQL(t, db, "UPDATE legacy SET note = '', id = 256")
		fails(t, errOf(table.Query().All(ctx)), relkey.ErrSchema, "legacy.ID", "256")
	})
}

// fussy refuses to be written, and has no usable zero value.
type fussy struct{ cause *error }

func (f fussy) Value() (driver.Value, error) { return nil, *f.cause }
func (*fussy) Scan(any) error                { return nil }

func TestAFieldsOwnErrorIsKept(t *testing.T) {
	type row struct {
		ID    int64 `relkey:"id,pk"`
		Fussy fussy
	}
	err := define[row](t, open(t, "mem:"), "row").Insert(ctx, &row{1, fussy{&errRefused}})
	fails(t, err, errRefused, "row.Fussy")
	placed, _ := errors.AsType[*relkey.Error](err)
	equal(t, []any{placed.Kind, placed.Table, placed.Column}, []any{relkey.ErrInvalid, "row", "fussy"})
}

package mapping

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// fieldOf returns a field V of the type of zero.
func fieldOf(zero any, tag string) reflect.StructField {
	return reflect.StructField{Name: "V", Type: reflect.TypeOf(zero), Tag: reflect.StructTag(`relkey:"` + tag + `"`)}
}

// rowType returns a struct with a primary key and these fields.
func rowType(fields ...reflect.StructField) reflect.Type {
	id := reflect.StructField{Name: "ID", Type: reflect.TypeFor[int](), Tag: `relkey:",pk"`}
	return reflect.StructOf(append([]reflect.StructField{id}, fields...))
}

func declare(row reflect.Type) (*Declaration, schema.Definition, error) {
	s, err := Examine("t", row)
	if err != nil {
		return nil, schema.Definition{}, err
	}
	d := &Declaration{Table: "t", Struct: s}
	def, err := d.Definition()
	return d, def, err
}

func mustDeclare(t *testing.T, row reflect.Type) (*Declaration, schema.Definition) {
	t.Helper()
	d, def, err := declare(row)
	if err != nil {
		t.Fatal(err)
	}
	return d, def
}

// describe gives all that a definition has beside its first column and primary key.
func describe(def schema.Definition) string {
	var words []string
	add := func(present bool, word string) {
		if present {
			words = append(words, word)
		}
	}
	for _, c := range def.Columns[1:] {
		words = append(words, c.Name, c.Type.String())
		add(c.Type.Base == value.TypeList, "list")
		add(c.NotNull, "NOT NULL")
		add(c.Auto, "auto")
		add(c.DefaultNow, "created")
		add(c.OnUpdateNow, "updated")
		if c.Default != nil {
			words = append(words, "default="+*c.Default)
		}
	}
	for _, ix := range def.Indexes {
		words = append(words, fmt.Sprint(ix.Kind, ix.Columns))
	}
	for _, fk := range def.ForeignKeys {
		words = append(words, "ref="+fk.Parent)
		add(fk.OnDelete == schema.Cascade, "cascade")
	}
	return strings.Join(words, " ")
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

// cents converts itself to an integer.
type cents struct{ n int64 }

func (c cents) Value() (driver.Value, error) { return c.n, nil }

func (c *cents) Scan(src any) error {
	c.n = src.(int64)
	return nil
}

type valueOnly struct{}

func (valueOnly) Value() (driver.Value, error) { return "", nil }

type moneyDecimal struct{ cents }

func TestColumnsOfFields(t *testing.T) {
	for _, each := range []struct {
		zero      any
		tag, want string
	}{
		{false, "", "v TINYINT(1) NOT NULL default=0"},
		{int8(0), "", "v TINYINT NOT NULL default=0"},
		{uint16(0), "", "v SMALLINT UNSIGNED NOT NULL default=0"},
		{int32(0), "", "v INT NOT NULL default=0"},
		{0, "", "v BIGINT NOT NULL default=0"},
		{float32(0), "", "v FLOAT NOT NULL default=0"},
		{0.0, "", "v DOUBLE NOT NULL default=0"},
		{"", "", "v LONGTEXT NOT NULL default="},
		{[]byte{}, "", "v LONGBLOB NOT NULL default="},
		{[2]byte{}, ",pk", "v VARBINARY(2) NOT NULL"},
		{time.Time{}, ",nullzero", "v DATETIME(6)"},
		{new(point), ",geo", "v POINT geo[v]"},
		{[]string{}, "", "v JSON list NOT NULL default=[]"},
		{new([]int), "", "v JSON"},
		{[]int{}, ",set", "v JSON list NOT NULL default=[] set[v]"},
		{new(map[string]int), "", "v JSON"},
		{0, ",json", "v JSON NOT NULL default=0"},
		{sql.NullInt32{}, "", "v INT"},
		{sql.Null[string]{}, "", "v LONGTEXT"},
		{cents{}, "", "v BIGINT NOT NULL default=0"},
		{netip.Addr{}, "", "v LONGTEXT NOT NULL default="},

		{0, "-", ""},
		{0, "other", "other BIGINT NOT NULL default=0"},
		{0, "index,", "index BIGINT NOT NULL default=0"},
		{0, ", index, score", "v BIGINT NOT NULL default=0 sorted[v] score[v]"},
		{0.0, ",type=decimal(6,2),bitmap", "v DECIMAL(6,2) NOT NULL default=0.00 bitmap[v]"},
		{false, ",default=true", "v TINYINT(1) NOT NULL default=1"},
		{time.Time{}, ",created", "v DATETIME(6) NOT NULL created"},
		{time.Time{}, ",updated", "v DATETIME(6) NOT NULL created updated"},

		// One default for many rows would be wrong in these.
		{0, ",auto", "v BIGINT NOT NULL auto"},
		{0, ",unique", "v BIGINT NOT NULL unique[v]"},
		{0, ",ref=parent,ondelete=cascade", "v BIGINT NOT NULL ref=parent cascade"},
	} {
		_, def := mustDeclare(t, rowType(fieldOf(each.zero, each.tag)))
		if got := describe(def); got != each.want {
			t.Errorf("%T %q gives %q, want %q", each.zero, each.tag, got, each.want)
		}
	}
}

func TestRefusedFields(t *testing.T) {
	for _, each := range []struct {
		zero      any
		tag, want string
	}{
		{0, "unique", `write ",unique" for the option`},
		{0, ",uniq", `unknown option "uniq"`},
		{0, ",ref=", `unknown option "ref="`},
		{0, ",ondelete=cascade", "ondelete needs ref"},
		{0, "ID", "ID has this column already"},
		{0, ",created", "are for time.Time"},
		{0, ",pk,nullzero", "a primary key cannot be NULL"},
		{new(int), ",pk", "a primary key cannot be NULL"},
		{new(*int), "", "cannot be stored"},
		{make(chan int), ",json", "cannot be stored"},
		{struct{ hidden int }{}, "", "cannot be stored"},
		{valueOnly{}, "", "needs both a Value and a Scan method"},
		{moneyDecimal{}, "", "give its precision and scale"},
	} {
		_, _, err := declare(rowType(fieldOf(each.zero, each.tag)))
		wantError(t, err, fault.ErrInvalid, each.want)
	}
	_, _, err := declare(rowType(fieldOf(0, ",type=decimal(6,2)")))
	wantError(t, err, fault.ErrSchema, "field V: int does not fit the column type DECIMAL(6,2)")
}

func TestEmbeddedStructsAddColumns(t *testing.T) {
	type Key struct {
		ID int `relkey:",pk"`
	}
	type Audit struct{ EditedBy *string }
	type row struct {
		Key
		Audit
		time.Time `relkey:"at,nullzero"`
	}
	_, def := mustDeclare(t, reflect.TypeFor[row]())
	if got := describe(def); got != "edited_by LONGTEXT at DATETIME(6)" || def.PrimaryKey[0] != "id" {
		t.Errorf("got %q with the key %v", got, def.PrimaryKey)
	}
}

func TestRefusedStructs(t *testing.T) {
	type Keyless struct{ Name string }
	type tagged struct {
		name string `relkey:"name"`
	}
	for want, row := range map[string]any{
		"must be a struct":           0,
		"has no exported fields":     struct{}{},
		"no field has the option pk": Keyless{},
		"not a pointer to it":        struct{ *Keyless }{},
		"must be exported":           tagged{name: ""},
	} {
		_, _, err := declare(reflect.TypeOf(row))
		wantError(t, err, fault.ErrInvalid, want)
	}
}

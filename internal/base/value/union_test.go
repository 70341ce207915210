package value

import "testing"

func TestUnion(t *testing.T) {
	sized := func(base Base, length, scale int) Type { return Type{Base: base, Length: length, Scale: scale} }
	plain := func(base Base) Type { return Type{Base: base} }
	unsigned := func(base Base) Type { return Type{Base: base, Unsigned: true} }
	enum := func(members ...string) Type { return Type{Base: TypeEnum, Collation: GeneralCI, Members: members} }
	const refused = ""
	for _, c := range []struct {
		column, declared Type
		want             string
	}{
		{plain(TypeBigInt), unsigned(TypeInt), "BIGINT"},
		{unsigned(TypeInt), plain(TypeTinyInt), "BIGINT"},
		{unsigned(TypeBigInt), plain(TypeTinyInt), refused},
		{plain(TypeInt), sized(TypeDecimal, 5, 2), refused},
		{sized(TypeDecimal, 10, 2), sized(TypeDecimal, 6, 4), "DECIMAL(12,4)"},
		{sized(TypeDecimal, 4, 2), plain(TypeInt), "DECIMAL(12,2)"},
		{sized(TypeDecimal, 65, 0), sized(TypeDecimal, 2, 1), refused},
		{sized(TypeFloat, 5, 2), plain(TypeDouble), "DOUBLE"},
		{plain(TypeDouble), plain(TypeFloat), "DOUBLE"},
		{plain(TypeDouble), sized(TypeDecimal, 20, 2), refused},
		{plain(TypeDateTime), sized(TypeTimestamp, 0, 3), "DATETIME(3)"},
		{plain(TypeDate), plain(TypeDateTime), refused},
		{sized(TypeChar, 9, 0), sized(TypeVarChar, 4, 0), "VARCHAR(9)"},
		{sized(TypeVarChar, 9, 0), plain(TypeText), "LONGTEXT"},
		{sized(TypeText, 65535, 0), plain(TypeText), "TEXT"},
		{sized(TypeText, 255, 0), sized(TypeVarChar, 100, 0), "LONGTEXT"},
		{sized(TypeChar, 36, 0), plain(TypeUUID), "CHAR(36)"},
		{sized(TypeVarChar, 2, 0), enum("new", "paid"), "VARCHAR(4)"},
		{plain(TypeText), plain(TypeBlob), refused},
		{sized(TypeBinary, 4, 0), sized(TypeBinary, 8, 0), refused},
		{enum("a", "b"), enum("c", "A"), "ENUM('a','b','c')"},
		{enum("a"), plain(TypeText), refused},
	} {
		wider, ok := c.column.Union(c.declared)
		got := refused
		if ok {
			got = wider.String()
		}
		if got != c.want || ok && (!wider.Holds(c.column) || !wider.Holds(c.declared)) {
			t.Errorf("%s for %s: got %q, want %q, which holds both", c.column, c.declared, got, c.want)
		}
	}
}

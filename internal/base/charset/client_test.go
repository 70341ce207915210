package charset

import "testing"

func TestEveryClientConvertsBothWays(t *testing.T) {
	for _, c := range clients {
		if ClientByName(c.Name) != c || ClientByCollation(c.ID) != c {
			t.Errorf("%q, number %d, is not found", c.Name, c.ID)
		}
		kept := 0
		for _, letter := range []string{"é", "ł", "ж", "λ", "ש", "ب", "ก", "中", "한"} {
			if raw := string(c.Append(nil, letter)); raw != "?" {
				kept++
				if text, err := c.Decode(raw); text != letter {
					t.Errorf("%s: %s came back as %q, %v", c.Name, letter, text, err)
				}
			}
		}
		if (kept == 0) != (c.Name == "ascii") {
			t.Errorf("%s has %d of the letters", c.Name, kept)
		}
	}
}

func TestLatin1KeepsEveryByte(t *testing.T) {
	latin1 := ClientByName("latin1")
	for b := range 256 {
		raw := string([]byte{byte(b)})
		if text, err := latin1.Decode(raw); err != nil || string(latin1.Append(nil, text)) != raw {
			t.Errorf("%q is read as %q, %v", raw, text, err)
		}
	}
}

package sql_test

import (
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// MySQL's driver parses the numbers that it is sent, so the zeros are compared as text.
func TestZerofillAndWidthsMatchMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite(`CREATE TABLE z (a INT(5) ZEROFILL DEFAULT 3, b DECIMAL(6,2) ZEROFILL, c FLOAT ZEROFILL, d TINYINT ZEROFILL,
		e INT(3), f BIGINT(5) UNSIGNED, g TINYINT(1), h INT(11), s VARCHAR(9), KEY (a))`,
		"INSERT z (a, b, c, d) VALUES (12, 1.5, 1.5, 1), (123456, NULL, 0, 255)", "UPDATE z SET s = a, e = a + 1")
	for range 2 {
		p.readOrdered("SHOW CREATE TABLE z", "SHOW COLUMNS FROM z",
			"SELECT b, s, e, a + 0, COALESCE(a), CONCAT(a, '/', c, '/', d), CAST(a AS CHAR), LENGTH(b), a LIKE '000%' FROM z ORDER BY a",
			"SELECT MAX(a), MIN(b), GROUP_CONCAT(a ORDER BY a) FROM z", "SELECT b FROM z WHERE a = '00012'", "SELECT b FROM z UNION SELECT b FROM z ORDER BY 1")
		if _, err := p.ask("ALTER TABLE z MODIFY a INT(7) ZEROFILL DEFAULT 3, MODIFY e INT", false); err != nil {
			t.Fatal(err)
		}
		p.exec("ALTER TABLE z MODIFY a INT(7) ZEROFILL DEFAULT 3, MODIFY e INT")
	}
	if got, err := p.ask("SELECT a FROM z WHERE a = 12", false); err != nil || got[0][0] != `"0000012"` {
		t.Errorf("got %v, %v", got, err)
	}
}

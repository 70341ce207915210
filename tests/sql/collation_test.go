package sql_test

import (
	"fmt"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

const collatedWords = `('Straße'), ('strasse'), ('STRASSE '), ('strase'), ('Æon'), ('aeon'), ('Éa'), ('ea'), ('a_b'), ('a-b'),
	('a b'), ('a\tb'), ('a'), ('a\t'), ('a1'), ('a@b.c'), ('a~'), ('ay'), ('a:{x}'), (''), ('ü'), ('u'), ('阿'), ('李'), ('张'),
	('张三'), ('Яна'), ('яна'), ('ɐ'), ('z')`

// Each collation goes through every kind of key, on Redis and on the embedded engine in turn.
func TestCollationsMatchMariaDB(t *testing.T) {
	for i, collation := range []string{"utf8mb4_unicode_ci", "utf8mb4_unicode_520_ci", "utf8mb4_uca1400_ai_ci", "gbk_chinese_ci"} {
		t.Run(collation, func(t *testing.T) {
			p := newPair(t, []string{servertest.Redis(t), "mem:"}[i%2])
			p.mustWrite("CREATE TABLE words (w VARCHAR(9) COLLATE utf8mb4_nopad_bin PRIMARY KEY)", "INSERT words VALUES "+collatedWords)
			if collation == "gbk_chinese_ci" {
				p.mustWrite("DELETE FROM words WHERE w IN ('Straße', 'Æon', 'Éa', 'ɐ')")
			}
			p.mustWrite(
				"CREATE TABLE name (w VARCHAR(8) PRIMARY KEY, n INT, KEY (n)) COLLATE "+collation,
				`CREATE TABLE mention (id INT AUTO_INCREMENT PRIMARY KEY, w VARCHAR(9), u VARCHAR(9), s VARCHAR(9), KEY (w), UNIQUE (u),
					KEY (s) USING HASH, FOREIGN KEY (w) REFERENCES name (w) ON DELETE CASCADE ON UPDATE CASCADE) COLLATE `+collation,
				"INSERT IGNORE name SELECT w, 0 FROM words ORDER BY w",
				"INSERT mention (w, s) SELECT w, w FROM words ORDER BY w",
				"UPDATE mention SET u = w WHERE BINARY w IN (SELECT BINARY w FROM name)")
			p.askCollated()
			p.mustWrite("UPDATE name SET n = n + 1 WHERE w = 'strasse'", "UPDATE name SET w = '王' WHERE w = 'ЯНА'",
				"UPDATE mention SET u = 'x', s = 'x' WHERE id = 20", "DELETE FROM name WHERE w > 'ea' AND w < 'v'",
				"INSERT name VALUES ('李 ', 0) ON DUPLICATE KEY UPDATE n = 7", "ALTER TABLE mention ADD KEY (s, u)")
			for _, refused := range []string{"INSERT name VALUES ('A_B', 0)", "INSERT mention (u) VALUES ('李')", "INSERT mention (w) VALUES ('赵')"} {
				if p.write(refused) == nil {
					t.Errorf("%s was not refused", refused)
				}
			}
			p.askCollated()
		})
	}
}

func (p *pair) askCollated() {
	p.readOrdered("SELECT * FROM name ORDER BY w", "SELECT * FROM mention ORDER BY w DESC, id DESC",
		"SELECT id FROM mention ORDER BY CONCAT(s), id", "SELECT MIN(id), COUNT(*) FROM mention GROUP BY s ORDER BY 1",
		"SELECT COUNT(DISTINCT w) FROM mention", "SELECT id, n FROM mention m JOIN name ON name.w = m.s ORDER BY id")
	for _, test := range []string{
		"= 'STRASSE'", "= 'strasse   '", "IN ('a~', 'ЯНА', 'ü')", "> 'a'", "< 'a-b'", "BETWEEN '阿' AND '张'",
		"LIKE 'stra%'", "LIKE 'stra_e'", "LIKE '张%'", "LIKE 'a %'", "LIKE '%U'", "REGEXP '^A'",
	} {
		p.readOrdered("SELECT w FROM name WHERE w "+test+" ORDER BY w",
			fmt.Sprintf("SELECT id, u %s, s %[1]s FROM mention WHERE w %[1]s OR s %[1]s ORDER BY id", test))
	}
}

func TestCollationsMeetAsInMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite(`CREATE TABLE m (g VARCHAR(9), u VARCHAR(6) COLLATE utf8mb4_unicode_ci UNIQUE, b VARCHAR(9) COLLATE utf8mb4_bin,
		k VARCHAR(9) CHARACTER SET gbk)`, "INSERT m VALUES ('strase', 'Straße', 'strasse', 'STRASE'), ('李', '张', '阿', '李')")
	p.readOrdered("SELECT u = b, u = 'strasse', g = k, u = g COLLATE utf8mb4_unicode_520_ci, CONCAT(u, g) FROM m ORDER BY b",
		"SELECT b FROM m ORDER BY CONVERT(b USING gbk) DESC",
		"SELECT 'ß' = 'ss', 'ß' = 'ss' COLLATE utf8mb4_unicode_ci, LOCATE('ss', u) FROM m ORDER BY b")
	// Through an index, MariaDB misses a row that is shorter than the text that it equals.
	if _, err := p.ask("UPDATE m SET b = 'found' WHERE u = 'strasse'", false); err != nil {
		t.Fatal(err)
	}
	p.exec("UPDATE m SET b = 'found' WHERE CONCAT(u) = 'strasse'")
	p.readOrdered("SELECT * FROM m ORDER BY b")
	for _, refused := range []string{"SELECT u = g FROM m", "SELECT u LIKE g FROM m", "SELECT u FROM m UNION SELECT g FROM m"} {
		if p.write(refused) == nil {
			t.Errorf("%s was not refused", refused)
		}
	}
	for _, names := range []string{"utf8mb4 COLLATE utf8mb4_unicode_ci", "utf8mb4"} {
		p.mustWrite("SET NAMES " + names)
		p.readOrdered("SELECT 'ß' = 'ss', CAST('ß' AS CHAR) = 'ss', g = 'ß', @@collation_connection FROM m ORDER BY b")
	}
}

// MariaDB 10.11 has no utf8mb4_0900_ai_ci; the package value checks its weights against MySQL.
func TestTheCollationOfMySQL8CountsTrailingSpaces(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	for _, statement := range []string{
		"CREATE TABLE n (w VARCHAR(9) PRIMARY KEY) COLLATE utf8mb4_0900_ai_ci",
		`INSERT IGNORE n VALUES ('a '), ('a'), ('Á'), ('a\t'), ('ß'), ('ss'), ('한글'), ('가')`, "DELETE FROM n WHERE w > 'z' AND w < '나'",
	} {
		if _, err := p.ask(statement, false); err != nil {
			t.Fatal(err)
		}
	}
	const want = `[["a"] ["a\t"] ["a "] ["ß"] ["한글"]]`
	for _, order := range []string{"w", "CONCAT(w)"} {
		if got, err := p.ask("SELECT w FROM n ORDER BY "+order, false); err != nil || fmt.Sprint(got) != want {
			t.Errorf("ordered by %s: %v, %v", order, got, err)
		}
	}
}

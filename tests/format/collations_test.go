package format_test

import (
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// A table with a key under each collation that has weights, and with display widths; and a rule with a zone.
func TestCollationsAndWidths(t *testing.T) {
	fixture := recorded("-collations", func() string {
		db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
		sqlrun.Must(t, db, `SET time_zone = '+08:00'; CREATE TABLE day (at TIMESTAMP NULL, d DATE AS (DATE(at)));
			CREATE TABLE word (a VARCHAR(9) PRIMARY KEY, b VARCHAR(9) COLLATE utf8mb4_unicode_520_ci,
				c VARCHAR(9) COLLATE utf8mb4_uca1400_ai_ci, d VARCHAR(9) COLLATE utf8mb4_0900_ai_ci, e VARCHAR(9) CHARSET gbk,
				n INT(4) ZEROFILL, KEY (b, c, d, e), UNIQUE (d)) COLLATE utf8mb4_unicode_ci;
			INSERT word VALUES ('Straße', 'Æ-1', 'ɐ!', '한 ', '李', 7)`)
		return record(t, db)
	})
	checkTables(t, []string{fixture}, "", [][2]string{
		{"SELECT a, n FROM word WHERE a = 'STRASSE'", "Straße,0007"},
		{"SELECT e FROM word WHERE b = 'ae-1' AND c > 'az' AND e > '阿'", "李"},
		{"INSERT day (at) VALUES ('2025-12-31 23:00:00'); SET time_zone = '+08:00'; SELECT d FROM day", "2026-01-01"},
		{"DELETE FROM word WHERE d = '한 '; SELECT COUNT(*) FROM word", "0"},
	})
}

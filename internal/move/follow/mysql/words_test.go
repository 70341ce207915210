package mysql

import (
	"strings"
	"testing"
)

func TestStatementsAreSplitAsTheServerReadsThem(t *testing.T) {
	for statement, want := range map[string]string{
		"TRUNCATE /* x */ `a``b`.\"c\" -- d":             "TRUNCATE|a`b|.|c",
		"/*!40000 DROP TABLE t */ # u":                   "DROP|TABLE|t",
		"DROP TABLE shop.2024_log, `shop`.1e5x, shop.12": "DROP|TABLE|shop|.|2024_log|shop|.|1e5x|shop|.|12",
		"TRUNCATE 订单\u3000旧":                             "TRUNCATE|订单\u3000旧",
		"SET STATEMENT x = 'FOR' FOR TRUNCATE t":         "TRUNCATE|t",
		`ALTER TABLE t COMMENT '\', RENAME u`:            "ALTER|TABLE|t|COMMENT|RENAME|u",
	} {
		var got []string
		for _, one := range split(statement) {
			got = append(got, one.text)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, want %s", statement, got, want)
		}
	}
}

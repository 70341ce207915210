package web

import (
	"encoding/json"
	"testing"

	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestADownloadDoesNotGuessWhatASkippedWriteHasLeft(t *testing.T) {
	db := tabletest.Open(t, "mem:")
	s := newSite(db, true, generous)
	sqlrun.Must(t, db, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT); INSERT INTO t (n) VALUES (7)")
	lastOf := func(sql string) downloadRequest {
		return downloadRequest{SQL: sql, Statement: len(must(split(sql))) - 1, Format: "csv"}
	}
	for _, sql := range []string{
		"INSERT INTO t (n) VALUES (8); SELECT n FROM t WHERE id = LAST_INSERT_ID()",
		"INSERT INTO t (n) VALUES (8); SET @id = last_insert_id(); SELECT n FROM t WHERE id = @id",
		"DELETE FROM t; SELECT ROW_COUNT()",
		"UPDATE t SET n = (@n := n + 1); SELECT @n",
		"SELECT n INTO @n FROM t FOR UPDATE; SELECT @n",
		"CREATE TEMPORARY TABLE t (n INT); SELECT n FROM t",
	} {
		refuses(t, s, "download", lastOf(sql), "depends on the statement on line 1")
	}
	in := lastOf("SET @n = 7; UPDATE t SET n = @n + 1; SELECT n FROM t WHERE n = @n AND 'ROW_COUNT' <> ''")
	same(t, s.serve(request(t, "download", must(json.Marshal(in)))).Body, "n\n7\n")
}

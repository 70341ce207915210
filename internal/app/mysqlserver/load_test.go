package mysqlserver

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

func TestLoadDataWarnsOfCarriageReturns(t *testing.T) {
	w := connectTwins(t, login{capabilities: mysql.CLIENT_LOCAL_FILES})
	w.run("CREATE TABLE t (s VARCHAR(20))")
	for file, warnings := range map[string]string{"s\r\na\r\n": "1", "s\ra\r": "1", "s\na\n": "0"} {
		w.ours.file = file
		w.ours.expect("LOAD DATA LOCAL INFILE 'rows.txt' INTO TABLE t IGNORE 1 LINES", "OK")
		w.ours.expect("SELECT @@warning_count", warnings)
	}
}

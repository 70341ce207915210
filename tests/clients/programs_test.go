package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDjango(t *testing.T) {
	installed(t, ".")
	for _, driver := range []string{"MySQLdb", "pymysql"} {
		t.Run(driver, func(t *testing.T) {
			compare(t, func(t *testing.T, db target) string {
				project := t.TempDir()
				check(t, os.CopyFS(project, os.DirFS("testdata/django")))
				// Debian's packages are for Debian's Python.
				cmd := db.command(t, "/usr/bin/python3", "run.py", driver)
				cmd.Dir = project
				return regexp.MustCompile(`in [\d.]+s`).ReplaceAllString(output(t, cmd), "")
			})
		})
	}
}

func TestWordPress(t *testing.T) {
	wordpress := installed(t, "usr/share/wordpress")
	compare(t, func(t *testing.T, db target) (seen string) {
		for _, step := range []string{"install", "use", "upgrade"} {
			seen += output(t, db.command(t, "php", "testdata/wordpress/run.php", wordpress, step))
		}
		if strings.Contains(seen, "database error") {
			t.Error(seen)
		}
		return seen
	})
}

func TestNodeMySQL2(t *testing.T) {
	if _, err := os.Stat("testdata/node/node_modules"); err != nil {
		t.Skip("run npm ci in testdata/node, as make lint does")
	}
	compare(t, func(t *testing.T, db target) string {
		return output(t, db.command(t, "node", "testdata/node/run.js"))
	})
}

func TestConnectorJ(t *testing.T) {
	installed(t, ".")
	classes := t.TempDir()
	output(t, target{}.command(t, "javac", "-encoding", "UTF-8", "-d", classes, "testdata/java/Run.java"))
	classPath := classes + string(filepath.ListSeparator) + "/usr/share/java/mariadb-java-client.jar"
	for _, options := range []string{"useServerPrepStmts=true", "rewriteBatchedStatements=true"} {
		t.Run(options, func(t *testing.T) {
			compare(t, func(t *testing.T, db target) string {
				return output(t, db.command(t, "java", "-Dfile.encoding=UTF-8", "-cp", classPath, "Run", options))
			})
		})
	}
}

func TestSysbench(t *testing.T) {
	installed(t, ".")
	compare(t, func(t *testing.T, db target) (seen string) {
		sysbench := func(script, command string) string {
			return output(t, db.command(t, "sysbench", script, "--mysql-host=127.0.0.1", "--mysql-port="+db.port,
				"--mysql-user=root", "--mysql-password="+db.password, "--mysql-db="+db.database,
				"--table-size=5000", "--threads=16", "--events=400", "--time=0", command))
		}
		sysbench("oltp_read_write", "prepare")
		// The first six leave as many rows as there were.
		for _, script := range []string{
			"oltp_point_select", "oltp_read_only", "oltp_update_index", "oltp_update_non_index", "oltp_write_only",
			"oltp_read_write", "oltp_insert", "oltp_delete",
		} {
			events := regexp.MustCompile(`total number of events: +\d+`).FindString(sysbench(script, "run"))
			seen += script + " " + events + "\n"
			if script != "oltp_delete" {
				var rows string
				check(t, db.open(t).QueryRow("SELECT COUNT(*) FROM sbtest1").Scan(&rows))
				seen += rows + " rows\n"
			}
		}
		sysbench("oltp_read_write", "cleanup")
		return seen
	})
}

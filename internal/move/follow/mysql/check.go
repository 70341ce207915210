package mysql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// check fails with everything that keeps the selected tables from being followed.
func (c *session) check(ctx context.Context, set *stage.Set) error {
	var problems feed.SetupError
	c.checkSettings(&problems)
	c.checkFilters(ctx, &problems)
	if err := cmp.Or(c.checkRights(ctx, &problems), c.checkTables(ctx, set, &problems)); err != nil {
		return err
	}
	return problems.Err()
}

func (c *session) checkSettings(problems *feed.SetupError) {
	if c.variables["log_bin"] != "ON" {
		problems.Add("-- Add to [mysqld] in my.cnf, and restart: log_bin", "the binary log is off")
	}
	if _, known := c.variables["binlog_row_metadata"]; !known {
		problems.Add("", "version %s does not log column names; MySQL 8.0 and MariaDB 10.5 do", c.variables["version"])
	}
	for _, setting := range [][2]string{
		{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_metadata", "FULL"}, {"binlog_row_value_options", ""},
	} {
		name, want := setting[0], setting[1]
		fix := fmt.Sprintf("SET PERSIST %s = '%s';", name, want)
		if c.mariadb() {
			fix = fmt.Sprintf("SET GLOBAL %s = '%s'; -- and in my.cnf", name, want)
		}
		if is, known := c.variables[name]; known && is != want {
			problems.Add(fix, "%s is %s", name, is)
		}
	}
	modes := []string{"OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"}
	if at := slices.Index(modes, c.variables["gtid_mode"]); at >= 0 && modes[at] != "ON" {
		fix := "SET PERSIST enforce_gtid_consistency = ON;"
		for _, mode := range modes[at+1:] {
			fix += "\nSET PERSIST gtid_mode = " + mode + ";"
		}
		problems.Add(fix, "gtid_mode is %s", modes[at])
	}
}

// checkFilters finds settings that keep changes out of the log. The statements have
// other names in other versions and need a right of their own, so it lets them fail.
func (c *session) checkFilters(ctx context.Context, problems *feed.SetupError) {
	either := func(query, older string) [][8]string {
		rows, err := c.query(ctx, query)
		if err != nil {
			rows, _ = c.query(ctx, older)
		}
		return rows
	}
	for _, row := range either("SHOW BINARY LOG STATUS", "SHOW MASTER STATUS") {
		only, ignored := row[2], row[3]
		if only != "" && !slices.Contains(strings.Split(only, ","), c.database) || slices.Contains(strings.Split(ignored, ","), c.database) {
			problems.Add("-- Change binlog_do_db or binlog_ignore_db in my.cnf, and restart.", "the binary log leaves out the database %s", c.database)
		}
	}
	if cmp.Or(c.variables["log_replica_updates"], c.variables["log_slave_updates"]) == "ON" {
		return
	}
	rows, _ := c.query(ctx, "SELECT 1 FROM information_schema.global_status WHERE variable_name = 'Slaves_running' AND variable_value > 0")
	if !c.mariadb() {
		rows, _ = c.query(ctx, "SELECT 1 FROM performance_schema.replication_connection_configuration")
	}
	if len(rows) > 0 {
		problems.Add("-- Add to [mysqld] in my.cnf, and restart: log_slave_updates", "the server is a replica that does not log what it applies")
	}
}

var globalGrant = regexp.MustCompile(`^GRANT (.*?) ON \*\.\* TO `)

func (c *session) checkRights(ctx context.Context, problems *feed.SetupError) error {
	grants, err := c.query(ctx, "SHOW GRANTS")
	if err != nil {
		return err
	}
	var held []string
	for _, row := range grants {
		if found := globalGrant.FindStringSubmatch(row[0]); found != nil {
			held = append(held, strings.Split(strings.ReplaceAll(found[1], ", ", ","), ",")...)
		}
	}
	// Each need is met by any of its names.
	needs := [][]string{{"REPLICATION SLAVE", "REPLICATION REPLICA"}, {"REPLICATION CLIENT", "BINLOG MONITOR"}}
	if !c.mariadb() {
		needs = append(needs, []string{"RELOAD", "FLUSH_TABLES"}, []string{"PROCESS"})
	}
	var lacking []string
	for _, names := range needs {
		if !slices.ContainsFunc(append(names, "ALL PRIVILEGES"), func(name string) bool { return slices.Contains(held, name) }) {
			lacking = append(lacking, names[0])
		}
	}
	if len(lacking) > 0 {
		list := strings.Join(lacking, ", ")
		problems.Add("GRANT "+list+" ON *.* TO "+c.account(ctx)+";", "the user lacks %s", list)
	}
	return nil
}

func (c *session) account(ctx context.Context) string {
	rows, err := c.query(ctx, "SELECT CURRENT_USER()")
	if err != nil {
		return "CURRENT_USER"
	}
	at := max(strings.LastIndex(rows[0][0], "@"), 0)
	return value.Text(rows[0][0][:at]).SQL() + "@" + value.Text(strings.TrimPrefix(rows[0][0][at:], "@")).SQL()
}

const tablesQuery = `SELECT table_name, engine, table_type FROM information_schema.tables
WHERE table_schema = DATABASE() AND table_type NOT LIKE '%VIEW' AND table_type <> 'SEQUENCE' ORDER BY 1`

func (c *session) checkTables(ctx context.Context, set *stage.Set, problems *feed.SetupError) error {
	tables, err := c.query(ctx, tablesQuery)
	if err != nil {
		return err
	}
	wants := func(name string) bool { return set.Wants(stage.Name{Schema: c.database, Table: name}) }
	tables = slices.DeleteFunc(tables, func(row [8]string) bool { return !wants(row[0]) })
	if err := set.CheckFilter(); err != nil {
		return err
	} else if len(tables) == 0 {
		return fault.New(fault.ErrSchema, "there is no table to follow")
	}
	for _, row := range tables {
		name, engine, quoted := row[0], row[1], c.quoted(row[0])
		if row[2] == "SYSTEM VERSIONED" {
			problems.Add("", "table %s is system-versioned; leave it out with --exclude", name)
		} else if !strings.EqualFold(engine, "InnoDB") {
			problems.Add("ALTER TABLE "+quoted+" ENGINE = InnoDB;", "table %s has the engine %s, which gives no snapshot", name, engine)
		}
		_, err := c.query(ctx, "SELECT * FROM "+quoted+" LIMIT 0")
		if denied(err) {
			problems.Add("GRANT SELECT ON "+quoted+" TO "+c.account(ctx)+";", "the user cannot read table %s", name)
			continue
		}
		shown, err := c.query(ctx, "SHOW CREATE TABLE "+quoted)
		if err != nil {
			return err
		}
		c.checkDefinition(name, shown[0][1], wants, problems)
	}
	return nil
}

func (c *session) quoted(table string) string {
	return sqltext.Name(c.database) + "." + sqltext.Name(table)
}

// These match lines of SHOW CREATE TABLE.
var (
	// acting is a foreign key that changes rows: its columns (1), its parent's database (2) and name (3), and its actions (4).
	acting = regexp.MustCompile("(?m)^ *CONSTRAINT .* FOREIGN KEY \\((.*)\\) REFERENCES (?:`((?:[^`]|``)+)`\\.)?`((?:[^`]|``)+)` ?\\(.*\\)(.* (?:CASCADE|SET NULL).*)")
	// generated has a generated column's expression (1).
	generated = regexp.MustCompile("(?m)^ *`.* GENERATED ALWAYS AS (.*)")
	// compressed has a compressed column's name (1).
	compressed = regexp.MustCompile("(?m)^ *(`(?:[^`]|``)+`) \\S+ /\\*M?!\\d+ COMPRESSED")
	// oldFraction has the name (1) of a column with fractions of a second in MariaDB's first format, whose size the log omits.
	oldFraction = regexp.MustCompile("(?m)^ *(`(?:[^`]|``)+`) \\w+\\(\\d\\) /\\* mariadb-5\\.3 ")
)

// checkDefinition finds what the log does not say of a table's rows, and the copy cannot work out.
func (c *session) checkDefinition(name, definition string, wants func(string) bool, problems *feed.SetupError) {
	for _, found := range compressed.FindAllStringSubmatch(definition, -1) {
		problems.Add("", "the column %s of table %s is COMPRESSED; store it plainly, or leave the table out with --exclude", found[1], name)
	}
	if found := oldFraction.FindStringSubmatch(definition); found != nil {
		fix := "SET GLOBAL mysql56_temporal_format = ON; -- and in my.cnf\nALTER TABLE " + c.quoted(name) + " FORCE;"
		problems.Add(fix, "the column %s of table %s has the temporal format of MariaDB 5.3", found[1], name)
	}
	if !c.cascades() {
		return
	}
	for _, key := range acting.FindAllStringSubmatch(definition, -1) {
		parent := strings.ReplaceAll(key[3], "``", "`")
		if key[2] != "" || !wants(parent) {
			problems.Add("", "changes of %s cascade to table %s and are not logged there; follow both tables, from one database, or neither", parent, name)
		}
		updates := strings.Contains(key[4], "SET NULL") || strings.Contains(key[4], "ON UPDATE CASCADE")
		derived := func(column []string) bool {
			return slices.ContainsFunc(split(key[1]), func(own word) bool { return split(column[1]).mentions(own.text) })
		}
		if updates && slices.ContainsFunc(generated.FindAllStringSubmatch(definition, -1), derived) {
			problems.Add("", "changes of %s cascade to a generated column of table %s and are not logged there; leave it out with --exclude", parent, name)
		}
	}
}

package frontend

import (
	"cmp"
	"context"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/infoschema"
	"github.com/relkey/relkey/internal/sql/lower"
)

// showQuery is a SHOW statement as a query over a relation of information_schema.
type showQuery struct {
	relation string
	// columns lists each heading, and after = its column if that has another name. Only
	// SHOW FULL has those that start with +, and it lacks those with -. A ? stands for the database's name.
	columns string
	// database is the column that must hold the database's name, if there is one.
	database string
	// like is the heading that LIKE applies to, if not the first, and exact says that case matters there.
	like  string
	exact bool
	// named adds the pattern to that heading.
	named bool
}

const (
	showContext  = "character_set_client, collation_connection, Database Collation=DATABASE_COLLATION"
	showSettings = "Variable_name=SHOWN_NAME, Value=VARIABLE_VALUE"
	showRoutines = `Db=ROUTINE_SCHEMA, Name=ROUTINE_NAME, Type=ROUTINE_TYPE, Definer, Modified=LAST_ALTERED, Created,
		Security_type, Comment=ROUTINE_COMMENT, ` + showContext
)

var showQueries = map[ast.ShowStmtType]showQuery{
	ast.ShowDatabases: {relation: "SCHEMATA", columns: "Database=SCHEMA_NAME", exact: true, named: true},
	ast.ShowTables: {
		relation: "TABLES", database: "TABLE_SCHEMA", exact: true, named: true,
		columns: "Tables_in_?=TABLE_NAME, +Table_type",
	},
	ast.ShowTableStatus: {
		relation: "TABLES", database: "TABLE_SCHEMA", exact: true,
		columns: `Name=TABLE_NAME, Engine, Version, Row_format, Rows=TABLE_ROWS, Avg_row_length, Data_length, Max_data_length,
			Index_length, Data_free, Auto_increment, Create_time, Update_time, Check_time, Collation=TABLE_COLLATION, Checksum,
			Create_options, Comment=TABLE_COMMENT, Max_index_length, Temporary`,
	},
	ast.ShowColumns: {
		relation: "COLUMNS", database: "TABLE_SCHEMA",
		columns: `Field=COLUMN_NAME, Type=COLUMN_TYPE, +Collation=COLLATION_NAME, Null=IS_NULLABLE, Key=COLUMN_KEY,
			Default=SHOWN_DEFAULT, Extra, +Privileges, +Comment=COLUMN_COMMENT`,
	},
	ast.ShowIndex: {
		relation: "STATISTICS", database: "TABLE_SCHEMA",
		columns: `Table=TABLE_NAME, Non_unique, Key_name=INDEX_NAME, Seq_in_index, Column_name, Collation, Cardinality, Sub_part,
			Packed, Null=NULLABLE, Index_type, Comment, Index_comment, Ignored`,
	},
	ast.ShowCollation: {
		relation: "COLLATIONS",
		columns:  "Collation=COLLATION_NAME, Charset=CHARACTER_SET_NAME, Id, Default=IS_DEFAULT, Compiled=IS_COMPILED, Sortlen",
	},
	ast.ShowCharset: {
		relation: "CHARACTER_SETS",
		columns:  "Charset=CHARACTER_SET_NAME, Description, Default collation=DEFAULT_COLLATE_NAME, Maxlen",
	},
	ast.ShowEngines:   {relation: "ENGINES", columns: "Engine, Support, Comment, Transactions, XA, Savepoints"},
	ast.ShowVariables: {relation: "SESSION_VARIABLES", columns: showSettings},
	ast.ShowStatus:    {relation: "SESSION_STATUS", columns: showSettings},
	ast.ShowTriggers: {
		relation: "TRIGGERS", like: "Table",
		columns: `Trigger=TRIGGER_NAME, Event=EVENT_MANIPULATION, Table=EVENT_OBJECT_TABLE, Statement=ACTION_STATEMENT,
			Timing=ACTION_TIMING, Created, sql_mode, Definer, ` + showContext,
	},
	ast.ShowProcedureStatus: {relation: "ROUTINES", like: "Name", columns: showRoutines},
	ast.ShowFunctionStatus:  {relation: "ROUTINES", like: "Name", columns: showRoutines},
	ast.ShowEvents: {
		relation: "EVENTS", like: "Name",
		columns: `Db=EVENT_SCHEMA, Name=EVENT_NAME, Definer, Time zone=TIME_ZONE, Type=EVENT_TYPE, Execute at=EXECUTE_AT,
			Interval value=INTERVAL_VALUE, Interval field=INTERVAL_FIELD, Starts, Ends, Status, Originator, ` + showContext,
	},
	ast.ShowProcessList: {
		relation: "PROCESSLIST", columns: "Id, User, Host, db, Command, Time, State, +Info, -Info=BRIEF_INFO, Progress",
	},
	ast.ShowPlugins: {
		relation: "PLUGINS",
		columns:  "Name=PLUGIN_NAME, Status=PLUGIN_STATUS, Type=PLUGIN_TYPE, Library=PLUGIN_LIBRARY, License=PLUGIN_LICENSE",
	},
}

func (q showQuery) action(l *lower.Lowering, n *ast.ShowStmt) action {
	if n.GlobalScope {
		q.relation = strings.Replace(q.relation, "SESSION", "GLOBAL", 1)
	}
	var table string
	if n.Table != nil {
		table = l.TableName(n.Table)
	}
	condition, pattern := l.Expr(n.Where), expr.Expr(nil)
	if n.Pattern != nil {
		pattern = l.Expr(n.Pattern.Pattern)
	} else if n.Column != nil {
		pattern = &expr.Literal{Value: value.Text(n.Column.Name.O)}
	}
	return func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		if n.Table != nil {
			if err := s.checkExists(ctx, table); err != nil {
				return nil, err
			}
		}
		rows := q.rows(cmp.Or(n.DBName, s.databaseName()), s.tableName(table), n.Full)
		if n.Tp == ast.ShowIndex {
			// A temporary table has another name in the catalog.
			rows.Items[0].Expr = &expr.Literal{Value: value.Text(table)}
		}
		return s.query(ctx, exec.Prepare(q.filter(rows, condition, pattern)), args)
	}
}

// rows returns the query for all that the statement lists. The table may be empty.
func (q showQuery) rows(database, table string, full bool) *query.Select {
	rows := &query.Select{From: infoschema.Shown(q.relation)}
	for entry := range strings.SplitSeq(q.columns, ",") {
		entry, onlyFull := strings.CutPrefix(strings.TrimSpace(entry), "+")
		entry, onlyBrief := strings.CutPrefix(entry, "-")
		heading, column, _ := strings.Cut(entry, "=")
		if full && !onlyBrief || !full && !onlyFull {
			item := query.Item{Expr: &expr.Column{Name: cmp.Or(column, heading)}, Alias: strings.Replace(heading, "?", database, 1)}
			rows.Items = append(rows.Items, item)
		}
	}
	require := func(column, name string) {
		equal := &expr.Binary{Op: expr.Eq, Left: &expr.Column{Name: column}, Right: &expr.Literal{Value: value.Text(name)}}
		rows.Where = expr.AllOf(rows.Where, equal)
	}
	if q.database != "" {
		require(q.database, database)
	}
	if table != "" {
		require("TABLE_NAME", table)
	}
	return rows
}

// filter applies WHERE or LIKE, either of which may be nil, to the headings of rows.
func (q showQuery) filter(rows *query.Select, condition, pattern expr.Expr) *query.Select {
	if literal, ok := pattern.(*expr.Literal); ok && q.named {
		rows.Items[0].Alias += " (" + literal.Value.String() + ")"
	}
	if pattern != nil {
		var name expr.Expr = &expr.Column{Name: cmp.Or(q.like, rows.Items[0].Alias)}
		if q.exact {
			name = &expr.Collate{X: name, Collation: value.PadBinary}
		}
		condition = &expr.Like{X: name, Pattern: pattern}
	}
	return &query.Select{Items: []query.Item{{}}, From: &query.Derived{Query: rows, Alias: q.relation}, Where: condition}
}

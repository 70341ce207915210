package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/keys"
)

func (a *app) keysCommand() *cobra.Command {
	p := &printer{app: a}
	cmd := &cobra.Command{
		Use:   "keys TABLE [PRIMARY-KEY]",
		Short: "List a table's key templates, or one row's Redis keys",
		Long: `Lists the templates of the Redis keys that hold a table. Given a primary key,
it lists that row's keys and index entries.

Give a composite key as one argument for each column, or joined by commas as in
a key name. A link table's key is its pair of values.`,
		Example: `  relkey keys login
  relkey keys login 1
  relkey keys order_line 7 2
  relkey keys temperature -- -5`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageError(`name a table; relkey sql "SHOW TABLES" lists them`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error { return p.listKeys(ctx, db, args[0], args[1:]) })
		},
	}
	p.addFlags(cmd)
	return cmd
}

func (p *printer) listKeys(ctx context.Context, db *core.DB, name string, words []string) error {
	view, err := db.Catalog().Refresh(ctx)
	if err != nil {
		return err
	}
	table, err := view.Table(name)
	if err != nil {
		return err
	}
	sql := "SHOW REDIS KEYS FROM " + sqltext.Name(table.Name())
	var key rowKey
	if len(words) > 0 {
		if key, err = parseRowKey(table, words); err != nil {
			return err
		}
		sql += " WHERE " + key.condition()
	}
	session := frontend.NewEngine(db).Session()
	defer session.Close()
	result, err := session.Run(ctx, script.Text(sql), key.values...)
	if err != nil {
		return err
	}
	defer result.Close()
	first, err := result.Next()
	switch {
	case err == io.EOF: //nolint:errorlint // A wrapped EOF is a lost connection.
		return fault.New(fault.ErrNotFound, "no row has %s %s", strings.Join(key.columns, ", "), strings.Join(words, ", ")).InTable(table.Name())
	case err != nil:
		return err
	}
	_, err = p.printFrom(ctx, first, result)
	return err
}

// rowKey is the columns that identify a row, with their values.
type rowKey struct {
	columns []string
	values  []value.Value
}

func (k rowKey) condition() string {
	terms := make([]string, len(k.columns))
	for i, name := range k.columns {
		terms[i] = sqltext.Name(name) + " = ?"
	}
	return strings.Join(terms, " AND ")
}

// parseRowKey converts strictly: in SQL, 'abc' would find the row with id 0.
func parseRowKey(table *schema.Table, words []string) (rowKey, error) {
	var key rowKey
	var types []value.Type
	for _, position := range table.Key {
		if position < table.Visible() {
			column := table.Columns[position]
			key.columns, types = append(key.columns, column.Name), append(types, column.Type)
		}
	}
	if len(types) == 0 {
		return key, fault.New(fault.ErrSchema, "it has no primary key; use SHOW REDIS KEYS FROM with a WHERE").InTable(table.Name())
	}
	if len(words) == 1 && len(types) > 1 {
		words = splitKeyName(words[0])
	}
	if len(words) != len(types) {
		return key, usageError("the key of %s is (%s)", table.Name(), strings.Join(key.columns, ", "))
	}
	for i, word := range words {
		v, err := types[i].Coerce(value.Text(word))
		if err != nil {
			return key, fault.New(fault.ErrInvalid, "%v", err).InColumn(table.Name(), key.columns[i])
		}
		// A number or a time that was rounded to fit would name another row.
		if exact, ok := types[i].Exact(value.Text(word)); !v.Kind().IsString() && v.Kind() != value.KindFloat && (!ok || exact != v) {
			v = value.Text(word)
		}
		key.values = append(key.values, v)
	}
	return key, nil
}

func splitKeyName(text string) []string {
	parts := strings.Split(text, ",")
	for i, part := range parts {
		if plain, ok := keys.Unescape(part); ok {
			parts[i] = plain
		}
	}
	return parts
}

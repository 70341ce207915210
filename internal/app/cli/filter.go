package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// addFilterFlags declares the flags that choose what a command, such as import, copies.
func addFilterFlags(flags *pflag.FlagSet, verb string, filter *stage.Filter) {
	flags.StringSliceVar(&filter.Include, "tables", nil, verb+" only the tables that match these `PATTERNS`, such as user,order*")
	flags.StringSliceVar(&filter.Exclude, "exclude", nil, "leave out the tables that match these `PATTERNS`")
	flags.StringSliceVar(&filter.ExcludeColumns, "exclude-columns", nil,
		"leave out the columns that match these `PATTERNS`, such as user.password,*_token")
	flags.Func("where", "keep only the rows that meet a `TABLE:CONDITION` in SQL; repeat for more", func(text string) error {
		table, condition, _ := strings.Cut(text, ":")
		where := stage.Where{Table: strings.TrimSpace(table), Condition: strings.TrimSpace(condition)}
		if where.Table == "" || where.Condition == "" {
			return usageError("the form is TABLE:CONDITION, such as 'user: active = 1'")
		}
		filter.Where = append(filter.Where, where)
		return nil
	})
}

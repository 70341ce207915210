package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/admin/keyspace"
)

// flagChoices has the flags that take one of a few words, by command. A shell
// offers those words, and checkChoices refuses others.
var flagChoices = map[string]map[string][]string{
	"export": {"format": {"sql", "csv", "jsonl", "xlsx"}},
	"follow": {"log-format": {"text", "json"}},
	"import": {
		"format": {"mysql", "postgres", "csv", "tsv", "json", "jsonl", "xlsx"}, "layout": {"hash", "json", "columns"},
		"keys": {"plain", "named"}, "date-order": {"dmy", "mdy"}, "decimal-mark": {"point", "comma"},
	},
	"keys":  {"format": resultFormats},
	"scan":  {"format": resultFormats, "type": keyspace.Types},
	"serve": {"log-format": {"text", "json"}},
	"sql":   {"format": resultFormats},
	"stats": {"format": resultFormats},
}

var resultFormats = []string{"table", "tsv", "csv", "json", "jsonl"}

// checkChoices lets a flag be empty only if that is its default.
func checkChoices(cmd *cobra.Command) error {
	choices := flagChoices[cmd.Name()]
	for _, name := range slices.Sorted(maps.Keys(choices)) {
		flag := cmd.Flags().Lookup(name)
		if given := flag.Value.String(); given != flag.DefValue && !slices.Contains(choices[name], given) {
			return usageError("--%s takes %s, not %q", name, either(choices[name]), given)
		}
	}
	return nil
}

// either lists words as "a, b or c".
func either(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/resident"
)

// addResidentFlag gives a command that runs queries the flag for the budget of resident rows.
func (a *app) addResidentFlag(cmd *cobra.Command) {
	const usage = "keep often-read tables in at most `SIZE` of memory, such as 512MB, or 0 for none " +
		"(default: an eighth of the machine's, up to 1GiB; none for a script)"
	cmd.Flags().Func("resident-memory", usage, func(text string) error {
		bytes, ok := core.ParseSize(text)
		if !ok {
			return errors.New("expected a size such as 512MB, or 0")
		}
		a.resident = core.ResidentMemory(resident.Options{}, bytes)
		return nil
	})
}

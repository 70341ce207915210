package servertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const monetaryLocale = `LC_MONETARY
int_curr_symbol "JPY "
currency_symbol "k."
mon_decimal_point ","
mon_thousands_sep "."
mon_grouping 3
positive_sign ""
negative_sign "-"
int_frac_digits %[1]d
frac_digits %[1]d
p_cs_precedes 1
p_sep_by_space 0
n_cs_precedes 1
n_sep_by_space 0
p_sign_posn 1
n_sign_posn 0
END LC_MONETARY
`

// StartPostgresWithCurrencies starts a source whose lc_monetary can be "yen", with no
// decimals, and "dinar", with three. The test must not be parallel.
func StartPostgresWithCurrencies(t testing.TB) *Source {
	t.Helper()
	localedef, err := find("localedef")
	check(t, err)
	// The server's user could not read the test's own folder.
	locales, err := os.MkdirTemp("", "relkey-locales-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(locales) })
	check(t, os.Chmod(locales, 0o755)) //nolint:gosec // See above.
	for name, decimals := range map[string]int{"yen": 0, "dinar": 3} {
		define := exec.CommandContext(t.Context(), localedef, "-c", filepath.Join(locales, name)) //nolint:gosec // The names are fixed.
		define.Stdin = strings.NewReader(fmt.Sprintf(monetaryLocale, decimals))
		// It also fails for the categories that it fills in.
		output, _ := define.CombinedOutput()
		if _, err := os.Stat(filepath.Join(locales, name, "LC_MONETARY")); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	t.Setenv("LOCPATH", locales)
	return StartSource(t, "postgres")
}

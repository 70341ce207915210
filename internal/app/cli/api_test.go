package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/relkey/relkey/internal/testkit/apitest"
)

// commands returns a command and all below it.
func commands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, commands(sub)...)
	}
	return all
}

func TestRecordedAPI(t *testing.T) {
	var lines []string
	for _, cmd := range commands(new(app).rootCommand()) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s: %s, by default %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s: --%s", cmd.CommandPath(), f.Shorthand, f.Name))
			}
		})
	}
	apitest.Check(t, "../../..", "api/cli.txt", lines)
}

func TestEveryHelpHasAnExample(t *testing.T) {
	for _, cmd := range commands(new(app).rootCommand()) {
		if cmd.Example == "" || cmd.Short == "" {
			t.Errorf("%s lacks an example or a summary", cmd.CommandPath())
		}
	}
}

func TestHelpNamesEveryChoice(t *testing.T) {
	for _, cmd := range new(app).rootCommand().Commands() {
		for name, choices := range flagChoices[cmd.Name()] {
			for _, choice := range choices {
				if !strings.Contains(cmd.Flags().Lookup(name).Usage, choice) {
					t.Errorf("the help of %s --%s lacks %q", cmd.Name(), name, choice)
				}
			}
		}
	}
}

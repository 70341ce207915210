package cli

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/sql/frontend"
)

var completionExamples = map[string]string{
	"bash":       "  source <(relkey completion bash)",
	"zsh":        `  relkey completion zsh > "${fpath[1]}/_relkey"`,
	"fish":       "  relkey completion fish > ~/.config/fish/completions/relkey.fish",
	"powershell": "  relkey completion powershell | Out-String | Invoke-Expression",
}

// addCompletion adds the command "completion", and says what each command's arguments complete to.
func (a *app) addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch {
		case cmd.Name() == "help":
			cmd.Example = "  relkey help import"
		case cmd.Name() == "completion":
			cmd.Short, cmd.Example = "Print a shell's completion script", completionExamples["bash"]
			for _, shell := range cmd.Commands() {
				shell.Example = completionExamples[shell.Name()]
			}
		case strings.Contains(cmd.Use, "TABLE"):
			cmd.ValidArgsFunction = a.completeTables
		case cmd.Name() != "import":
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		for flag, choices := range flagChoices[cmd.Name()] {
			_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

// completeTables offers the database's tables, or nothing if it cannot be read at once.
func (a *app) completeTables(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
	url, _ := a.locate(cmd)
	if len(given) > 0 && !strings.HasSuffix(cmd.Use, "...") || isAbsentFile(url) {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	db, err := a.open(ctx, cmd)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer db.Close()
	tables, _ := frontend.NewEngine(db).Session().Names(ctx)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tables)), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || slices.Contains(given, name) || rowtext.Harmless(name) != name
	}), cobra.ShellCompDirectiveNoFileComp
}

// isAbsentFile reports whether opening a URL would create a file.
func isAbsentFile(url string) bool {
	path, isFile := strings.CutPrefix(url, "file:")
	if !isFile {
		return false
	}
	_, err := os.Stat(path)
	return err != nil
}

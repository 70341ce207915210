// Package cli is the relkey command: its flags, output and exit statuses.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/resident"
)

const defaultURL = "file:relkey.resp"

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// app is one run of the command.
type app struct {
	// resident is from a flag. lasting is set by a command that goes on answering queries.
	resident resident.Options
	lasting  bool

	stdin          io.Reader
	stdout, stderr io.Writer
	url, namespace string
}

// Main runs the command with the arguments after its name, and returns its exit status.
func Main(args []string) int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return a.run(context.Background(), args)
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	// Whatever fails before a command starts is a mistake in the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), checkChoices(cmd))
		started = err == nil
		return err
	}
	root.SetArgs(append([]string{}, args...))
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if _, misuse := errors.AsType[usage](err); misuse || !started {
		text := strings.Join(strings.Fields(err.Error()), " ")
		a.notice("relkey: %s (see '%s --help')", hidePasswords(text), cmd.CommandPath())
		return exitUsage
	}
	a.report(err)
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "relkey",
		Short: "Relational tables in plain Redis or Valkey",
		Long: `Relkey keeps relational tables in plain Redis or Valkey, under readable keys,
and answers SQL from their indexes. With no --url it needs no server, and keeps
the data in the file relkey.resp.

Exit status: 0 done, 1 failed or damage found, 2 wrong usage.`,
		Example: `  relkey sql "CREATE TABLE login (id INT PRIMARY KEY, name VARCHAR(40) UNIQUE)"
  relkey sql "INSERT INTO login VALUES (1, 'ada')"
  relkey keys login 1
  relkey --url redis://localhost:6379 import dump.sql.gz`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("relkey {{.Version}}\n")
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	// The environment is read later, so that --help never shows a password.
	flags := root.PersistentFlags()
	flags.StringVar(&a.url, "url", "", "`URL` of the data: redis://, rediss://, unix://, mem: or file:PATH (default: $RELKEY_URL, or "+defaultURL+")")
	flags.StringVar(&a.namespace, "namespace", "", "`NAME` in front of every key, as {NAME}: (default: $RELKEY_NAMESPACE)")
	// Cobra's own would take -v too.
	root.Flags().Bool("version", false, "print the version")
	root.AddCommand(
		a.sqlCommand(),
		a.serveCommand(),
		a.keysCommand(),
		a.importCommand(),
		a.exportCommand(),
		a.followCommand(),
		a.watchCommand(),
		a.verifyCommand(),
		a.adoptCommand(),
		a.scanCommand(),
		a.statsCommand(),
		a.doctorCommand(),
		a.uiCommand(),
		a.versionCommand(),
	)
	a.addCompletion(root)
	return root
}

// open connects to the database that the flags and the environment name.
func (a *app) open(ctx context.Context, cmd *cobra.Command) (*core.DB, error) {
	url, namespace := a.locate(cmd)
	return core.Open(ctx, url, core.Options{Namespace: namespace, Resident: a.resident, OneShot: !a.lasting})
}

func (a *app) locate(cmd *cobra.Command) (url, namespace string) {
	url, namespace = a.url, a.namespace
	// An empty --url is most often an unset variable, and must not mean another database.
	if !cmd.Flags().Changed("url") {
		url = cmp.Or(os.Getenv("RELKEY_URL"), defaultURL)
	}
	if !cmd.Flags().Changed("namespace") {
		namespace = os.Getenv("RELKEY_NAMESPACE")
	}
	return url, namespace
}

// withDB calls fn with the database open. SIGINT and SIGTERM end fn's context;
// a second signal ends the process.
func (a *app) withDB(cmd *cobra.Command, fn func(context.Context, *core.DB) error) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	db, err := a.open(ctx, cmd)
	if err != nil {
		return err
	}
	return cmp.Or(fn(ctx, db), db.Close())
}

// isTerminal reports whether a standard stream is a terminal.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

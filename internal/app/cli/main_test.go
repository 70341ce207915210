package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/relkey/relkey/internal/app/cli"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) {
	testscript.Main(servertest.Stopping{M: m}, map[string]func(){"relkey": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// TestScripts runs testdata/script twice: on Redis, and on the default file.
func TestScripts(t *testing.T) {
	t.Run("file", func(t *testing.T) { runScripts(t, "testdata/script", func(*testscript.Env) {}) })
	t.Run("redis", func(t *testing.T) {
		url := servertest.Redis(t)
		runScripts(t, "testdata/script", func(env *testscript.Env) {
			env.Setenv("RELKEY_URL", url)
			env.Setenv("RELKEY_NAMESPACE", servertest.Namespace(t))
		})
	})
}

// TestConnecting runs testdata/connect, whose scripts choose their own URLs.
func TestConnecting(t *testing.T) {
	locked, down := servertest.StartRedis(t, "--requirepass", "s3cret"), servertest.StartRedis(t)
	down.Kill()
	runScripts(t, "testdata/connect", func(env *testscript.Env) {
		env.Setenv("LOCKED", locked.Addr)
		env.Setenv("DOWN", down.Addr)
	})
}

func runScripts(t *testing.T, dir string, setup func(*testscript.Env)) {
	examples, err := filepath.Abs("../../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			setup(env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"fails": fails, "remember": remember},
	})
}

// remember is the script command "remember NAME". It sets a variable to the line on standard output.
func remember(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

// fails is the script command "fails STATUS PATTERN ARG...". It runs relkey, which
// must end with that status and print one line that matches, on standard error.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	exit, _ := errors.AsType[*exec.ExitError](ts.Exec("relkey", args[2:]...))
	message := ts.ReadFile("stderr")
	if exit == nil || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", exit, args[0])
	}
	if !regexp.MustCompile(`\Arelkey: .*` + args[1] + `.*\n\z`).MatchString(message) {
		ts.Fatalf("%q is not one line that matches %q", message, args[1])
	}
}

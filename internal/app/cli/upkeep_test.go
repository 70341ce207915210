package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// TestUpkeep runs testdata/upkeep on a server of its own, to which "redis WORD..." sends a command.
func TestUpkeep(t *testing.T) {
	url := servertest.StartRedis(t).URL
	db := tabletest.Connect(t, url, "")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/upkeep",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SERVER", url)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fails": fails,
			"redis": func(ts *testscript.TestScript, _ bool, words []string) {
				tabletest.Do(scriptReporter{ts}, db, words...)
			},
		},
	})
}

type scriptReporter struct{ *testscript.TestScript }

func (scriptReporter) Helper() {}

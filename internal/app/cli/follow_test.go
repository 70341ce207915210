package cli_test

import (
	"os/exec"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// TestFollow runs testdata/follow. Its command "source SQL" changes the source, and
// "eventually ARG..." runs relkey until that succeeds.
func TestFollow(t *testing.T) {
	source, redis := servertest.StartSource(t, "postgres").Database(t), servertest.Redis(t)
	pool, namespace := source.Open(t), servertest.Namespace(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/follow",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "RELKEY_URL="+redis, "RELKEY_NAMESPACE="+namespace, "SOURCE="+source.URL, "GORACE=atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fails": fails,
			"source": func(ts *testscript.TestScript, _ bool, args []string) {
				_, err := pool.Exec(args[0])
				ts.Check(err)
			},
			"eventually": func(ts *testscript.TestScript, _ bool, args []string) {
				err := exec.ErrNotFound
				for end := time.Now().Add(time.Minute); err != nil && time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
					err = ts.Exec("relkey", args...)
				}
				ts.Check(err)
			},
		},
	})
}

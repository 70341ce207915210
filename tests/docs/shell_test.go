//go:build unix

package docs

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

var localhost = regexp.MustCompile(`redis://(localhost|old)(:6379)?`)

// shell runs one page's commands.
type shell struct {
	*testing.T
	dir    string
	server *servertest.Server
	env    []string
	// standIns are pairs of an address in the manual and the test's own.
	standIns []string
	// place is the block that is running.
	place string
}

func newShell(t *testing.T) *shell {
	s := &shell{T: t, dir: t.TempDir(), server: servertest.StartRedis(t)}
	wrappers := filepath.Join(root, "tests/docs/testdata/bin")
	s.env = append(os.Environ(), "PATH="+wrappers+":"+os.Getenv("PATH"), "REAL_PATH="+os.Getenv("PATH"), "ROOT="+root,
		"RELKEY_URL="+s.server.URL, "RELKEY_NAMESPACE=", "REDIS_PORT="+s.server.Port(), "GORACE=atexit_sleep_ms=0")
	s.must(os.Symlink(filepath.Join(root, "examples"), filepath.Join(s.dir, "examples")))
	return s
}

func (s *shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%s: %v", s.place, err)
	}
}

func (s *shell) save(name, text string) {
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(s.localize(text)), 0o600))
}

// startSource makes a database with these statements stand in for the one on the host "db".
func (s *shell) startSource(kind, statements string) {
	database := servertest.StartSource(s.T, kind).Database(s.T)
	db := database.Open(s.T)
	for statement := range strings.Lines(statements) {
		_, err := db.Exec(statement)
		s.must(err)
	}
	scheme, _, _ := strings.Cut(database.URL, ":")
	s.standIns = append(s.standIns, scheme+"://app@db/shop", "'"+database.URL+"'")
	if kind == "mariadb" {
		_, port, _ := net.SplitHostPort(strings.TrimSuffix(strings.TrimPrefix(database.URL, "mysql://root@"), "/"+database.Name))
		s.standIns = append(s.standIns, "mariadb shop", "mariadb --no-defaults -uroot -h127.0.0.1 -P"+port+" "+database.Name)
	}
}

// localize points text at the test's own servers, and starts those that it lacks.
func (s *shell) localize(text string) string {
	s.standIn(text, "redis://node1:6379", func() string { return servertest.Cluster(s.T) })
	s.standIn(text, "localhost:9187", func() string { return "127.0.0.1:" + s.freePort() })
	s.standIn(text, "3307", s.freePort)
	text = strings.NewReplacer(s.standIns...).Replace(localhost.ReplaceAllString(text, s.server.URL))
	for _, url := range anyURL.FindAllStringSubmatch(text, -1) {
		if url[1] != "127.0.0.1" {
			s.Fatalf("%s: nothing stands in for %s", s.place, url[0])
		}
	}
	return text
}

func (s *shell) freePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

var anyURL = regexp.MustCompile(`(?:rediss?|mysql|postgres)://(?:[^@\s/]*@)?([\w.-]+)`)

func (s *shell) standIn(text, shown string, start func() string) {
	if strings.Contains(text, shown) && !strings.Contains(strings.Join(s.standIns, " "), shown) {
		s.standIns = append(s.standIns, shown, start())
	}
}

// run returns all that a script prints. What it leaves running ends with the test.
func (s *shell) run(script, input string) (string, error) {
	// With a pipe, waiting for the script would wait for those too.
	output, err := os.CreateTemp(s.TempDir(), "")
	s.must(err)
	defer output.Close()
	ctx, cancel := context.WithTimeout(s.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, s.env, &syscall.SysProcAttr{Setpgid: true}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), output, output
	s.must(cmd.Start())
	failure := cmd.Wait()
	if group := -cmd.Process.Pid; syscall.Kill(group, 0) == nil {
		s.Cleanup(func() { _ = syscall.Kill(group, syscall.SIGKILL) })
	}
	printed, err := os.ReadFile(output.Name())
	s.must(err)
	return string(printed), failure
}

func (s *shell) mustRun(script, input string) {
	s.Helper()
	if printed, err := s.run(s.localize(script), input); err != nil {
		s.Fatalf("%s: %v\n%s", s.place, err, printed)
	}
}

// checkFlags has relkey parse its command lines in a script, and do nothing.
func (s *shell) checkFlags(script string) {
	for line := range strings.Lines(script) {
		if arguments, ok := strings.CutPrefix(line, "relkey "); ok {
			if printed, err := s.run("relkey() { command relkey \"$@\" --help; }; relkey "+arguments, ""); err != nil {
				s.Fatalf("%s: %v\n%s", s.place, err, printed)
			}
		}
	}
}

// transcript runs the commands of a console block, and returns it with their output.
func (s *shell) transcript(text string) string {
	var out strings.Builder
	command := ""
	for line := range strings.Lines(text) {
		if command == "" && !strings.HasPrefix(line, "$ ") {
			continue
		}
		if command += line; strings.HasSuffix(line, "\\\n") || strings.Count(command, `"`)%2 == 1 {
			continue
		}
		// A command may fail on purpose, and its message shows that.
		printed, _ := s.run(s.localize(command[2:]), "")
		out.WriteString(command + strings.ReplaceAll(printed, s.server.Addr, "localhost:6379"))
		command = ""
	}
	return out.String()
}

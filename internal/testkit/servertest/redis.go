package servertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redis/rueidis"
)

// Server is a Redis server that belongs to one test.
type Server struct {
	// URL and Addr stay the same across restarts.
	URL, Addr string

	t       testing.TB
	process *process
	program string
	args    arguments
	// sentinel marks a Sentinel, and bus is a Cluster node's second port.
	sentinel bool
	bus      string
}

// arguments gives the extra arguments for each start of a server.
type arguments func(*Server) ([]string, error)

var sharedRedis = sync.OnceValues(func() (*Server, error) {
	s, err := startRedis(fixed(nil))
	if err == nil {
		share(s.process)
	}
	return s, err
})

// Redis returns the URL of the server that the whole test binary shares. Keep
// to a Namespace on it, and do not flush or configure it. With
// RELKEY_TEST_CLUSTER=1 it is Cluster.
func Redis(t testing.TB) string {
	t.Helper()
	if os.Getenv("RELKEY_TEST_CLUSTER") == "1" {
		return Cluster(t)
	}
	s, err := sharedRedis()
	check(t, err)
	return s.URL
}

// StartRedis starts a private server with extra arguments, such as
// "--maxmemory", "2mb". It stops when the test ends.
func StartRedis(t testing.TB, args ...string) *Server {
	t.Helper()
	s, err := startRedis(fixed(args))
	check(t, err)
	s.belongTo(t)
	return s
}

func (s *Server) belongTo(t testing.TB) {
	s.t = t
	t.Cleanup(s.process.remove)
}

// Kill stops the server with SIGKILL.
func (s *Server) Kill() { s.process.kill() }

// Restart kills the server, and starts it again on the same port and files.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	// Some outgoing connection may have the port for a while.
	check(s.t, poll(func() (bool, error) {
		err := s.start()
		if errors.Is(err, errExited) && strings.Contains(err.Error(), "already in use") {
			return false, nil
		}
		return true, err
	}))
}

func fixed(args []string) arguments {
	return func(*Server) ([]string, error) { return args, nil }
}

func redisProgram() (string, error) {
	if chosen := os.Getenv("RELKEY_TEST_SERVER"); chosen != "" {
		return exec.LookPath(chosen)
	}
	redis, err := find("redis-server")
	if valkey, _ := find("valkey-server"); redis != "" || valkey != "" {
		return cmp.Or(redis, valkey), nil
	}
	return "", err
}

func startRedis(args arguments) (*Server, error) {
	program, err := redisProgram()
	if err != nil {
		return nil, err
	}
	p, err := newProcess("", os.Kill)
	if err != nil {
		return nil, err
	}
	s := &Server{process: p, program: program, args: args}
	if err := p.startAnywhere(s.start); err != nil {
		return nil, err
	}
	s.Addr, s.URL = p.addr(), "redis://"+p.addr()
	return s, nil
}

func (s *Server) start() error {
	extra, err := s.args(s)
	if err != nil {
		return err
	}
	args := []string{"--bind", "127.0.0.1", "--port", s.Port(), "--save", ""}
	if s.sentinel {
		// Its first argument must be the file that it keeps its state in.
		return s.process.start("+monitor master", s.program, append(extra, args[:4]...)...)
	}
	return s.process.start("eady to accept connections", s.program, append(args, extra...)...)
}

// Do sends one command, and returns its reply as text: the elements of a list or
// map are joined by spaces. An error fails the test.
func (s *Server) Do(t testing.TB, words ...string) string {
	t.Helper()
	reply, err := s.ask(words...)
	check(t, err)
	return reply
}

// Await repeats a command until its reply holds text.
func (s *Server) Await(t testing.TB, text string, words ...string) {
	t.Helper()
	check(t, s.await(text, words...))
}

func (s *Server) await(text string, words ...string) error {
	var reply string
	var failure error
	if poll(func() (bool, error) {
		reply, failure = s.ask(words...)
		return failure == nil && strings.Contains(reply, text), nil
	}) != nil {
		return errors.Join(fmt.Errorf("%s: %v did not come to hold %q: %s", s.Addr, words, text, reply), failure)
	}
	return nil
}

// Port returns the port of Addr.
func (s *Server) Port() string { return strconv.Itoa(s.process.port) }

func (s *Server) ask(words ...string) (string, error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{s.Addr}, ForceSingleClient: true, DisableCache: true, ConnWriteTimeout: startLimit,
		RingScaleEachConn: 1, ReadBufferEachConn: 4096, WriteBufferEachConn: 4096,
	})
	if err != nil {
		return "", err
	}
	defer client.Close()
	reply, err := client.Do(context.Background(), client.B().Arbitrary(words...).Build()).ToAny()
	if err != nil {
		return "", fmt.Errorf("%s: %s: %w", s.Addr, words[0], err)
	}
	return strings.Trim(fmt.Sprint(reply), "[]"), nil
}

package servertest

import (
	"cmp"
	"context"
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
	args    func() ([]string, error)
}

var sharedRedis = sync.OnceValues(func() (*Server, error) {
	s, err := startRedis(fixed(nil))
	if err == nil {
		share(s.process)
	}
	return s, err
})

// Redis returns the URL of the server that the whole test binary shares. Keep
// to a Namespace on it, and do not flush or configure it.
func Redis(t testing.TB) string {
	t.Helper()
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
	s.t = t
	t.Cleanup(s.process.remove)
	return s
}

// Kill stops the server with SIGKILL.
func (s *Server) Kill() { s.process.kill() }

// Restart kills the server, and starts it again on the same port and files.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	check(s.t, s.start())
}

func fixed(args []string) func() ([]string, error) {
	return func() ([]string, error) { return args, nil }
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

func startRedis(args func() ([]string, error)) (*Server, error) {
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
	extra, err := s.args()
	if err != nil {
		return err
	}
	args := []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(s.process.port), "--save", ""}
	return s.process.start("eady to accept connections", s.program, append(args, extra...)...)
}

var sharedCluster = sync.OnceValues(startCluster)

// Cluster returns the URL of a Cluster of three primaries that the whole test
// binary shares.
func Cluster(t testing.TB) string {
	t.Helper()
	url, err := sharedCluster()
	check(t, err)
	return url
}

func startCluster() (string, error) {
	const nodes, slots = 3, 16384
	var servers []*Server
	var firstBus string
	for i := range nodes {
		var bus string
		s, err := startRedis(func() ([]string, error) {
			port, err := freePort()
			bus = strconv.Itoa(port)
			return []string{"--cluster-enabled", "yes", "--cluster-port", bus}, err
		})
		if err != nil {
			return "", err
		}
		share(s.process)
		servers, firstBus = append(servers, s), cmp.Or(firstBus, bus)
		for _, command := range [][]string{
			{"CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i + 1)},
			{"CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i * slots / nodes), strconv.Itoa((i+1)*slots/nodes - 1)},
			{"CLUSTER", "MEET", "127.0.0.1", strconv.Itoa(servers[0].process.port), firstBus},
		} {
			if _, err := s.ask(command...); err != nil {
				return "", err
			}
		}
	}
	for _, s := range servers {
		err := poll(func() (bool, error) {
			info, err := s.ask("CLUSTER", "INFO")
			return strings.Contains(info, "cluster_state:ok"), err
		})
		if err != nil {
			return "", err
		}
	}
	return servers[0].URL, nil
}

// ask sends one command whose reply is text.
func (s *Server) ask(words ...string) (string, error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{s.Addr}, ForceSingleClient: true, DisableCache: true})
	if err != nil {
		return "", err
	}
	defer client.Close()
	return client.Do(context.Background(), client.B().Arbitrary(words...).Build()).ToString()
}

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	sysbenchThreads = 16
	// sysbenchPassword protects a server on loopback for the length of a run.
	sysbenchPassword = "bench"
)

// sysbenchTests are sysbench's own workloads, with relkey's targets as multiples of MariaDB's speed.
var sysbenchTests = []struct {
	name   string
	target float64
}{{"oltp_point_select", 0.8}, {"oltp_read_only", 1}, {"oltp_read_write", 0.8}}

// mysqlServer is a server that sysbench can connect to.
type mysqlServer struct {
	name, address, password, database string
	// cpu and redisCPU read the time that its processes have used.
	cpu, redisCPU func() time.Duration
}

// sysbenchTurn is one run of sysbench. The CPU times are for each query.
type sysbenchTurn struct {
	perSecond             float64
	client, server, redis time.Duration
}

// compareUnderSysbench runs sysbench against "relkey serve" and MariaDB in turns, and prints the median turns.
func compareUnderSysbench(t testing.TB, out io.Writer, c config) {
	servers := []mysqlServer{serveRelkey(t, c.sysbench), serveMariaDB(t)}
	for _, server := range servers {
		server.sysbench(t, c, "oltp_read_write", "prepare")
	}
	fmt.Fprintln(out, "| test | server | queries/s | ratio | target | µs in the server | in Redis | in sysbench |")
	fmt.Fprintln(out, "|---|---|--:|--:|--:|--:|--:|--:|")
	for _, test := range sysbenchTests {
		turns := make([][]sysbenchTurn, len(servers))
		// The first turn warms the servers up.
		for range 1 + c.turns {
			for i, server := range servers {
				turns[i] = append(turns[i], server.turn(t, c, test.name))
			}
		}
		own, other := medianTurn(turns[0][1:]), medianTurn(turns[1][1:])
		fmt.Fprintf(out, "| `%s` | %s | %.0f | %.2f | %.1f | %s |\n",
			test.name, servers[0].name, own.perSecond, own.perSecond/other.perSecond, test.target, own.times())
		fmt.Fprintf(out, "| | %s | %.0f | | | %s |\n", servers[1].name, other.perSecond, other.times())
	}
}

func medianTurn(turns []sysbenchTurn) sysbenchTurn {
	slices.SortFunc(turns, func(a, b sysbenchTurn) int { return cmp.Compare(a.perSecond, b.perSecond) })
	return turns[len(turns)/2]
}

func (s sysbenchTurn) times() string {
	micros := func(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
	return fmt.Sprintf("%.1f | %.1f | %.1f", micros(s.server), micros(s.redis), micros(s.client))
}

var queriesLine = regexp.MustCompile(`queries: +([1-9]\d*) +\(([\d.]+) per sec`)

func (s mysqlServer) turn(t testing.TB, c config, test string) sysbenchTurn {
	server, redis := s.cpu(), s.redisCPU()
	report, client := s.sysbench(t, c, test, "run")
	server, redis = s.cpu()-server, s.redisCPU()-redis
	found := queriesLine.FindStringSubmatch(report)
	if found == nil {
		t.Fatal("sysbench has counted no queries:\n", report)
	}
	queries, _ := strconv.ParseInt(found[1], 10, 64)
	perSecond, _ := strconv.ParseFloat(found[2], 64)
	n := time.Duration(queries)
	return sysbenchTurn{perSecond: perSecond, client: client / n, server: server / n, redis: redis / n}
}

// sysbench returns what that program prints, and the CPU time that it has used.
func (s mysqlServer) sysbench(t testing.TB, c config, test, verb string) (string, time.Duration) {
	host, port, err := net.SplitHostPort(s.address)
	ok(t, err)
	cmd := exec.CommandContext(ctx, "sysbench", test, //nolint:gosec // The arguments are our own.
		"--mysql-host="+host, "--mysql-port="+port, "--mysql-user=root", "--mysql-password="+s.password, "--mysql-db="+s.database,
		fmt.Sprint("--table-size=", c.rows), fmt.Sprint("--threads=", sysbenchThreads),
		fmt.Sprint("--time=", max(int(c.turn.Seconds()), 1)), verb)
	report, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatal("sysbench ", test, " on ", s.name, ": ", err, "\n", string(report))
	}
	return string(report), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// serveRelkey starts a relkey program on a Redis of its own.
func serveRelkey(t testing.TB, program string) mysqlServer {
	redis := startRedis(t)
	cmd := exec.CommandContext(ctx, program, "--url", redis.URL, "serve", "--listen", "127.0.0.1:0") //nolint:gosec // The user names it.
	cmd.Env = append(os.Environ(), "RELKEY_SERVE_PASSWORD="+sysbenchPassword)
	log, err := cmd.StderrPipe()
	ok(t, err)
	ok(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
	first, _ := bufio.NewReader(log).ReadString('\n')
	_, rest, serving := strings.Cut(first, " address=")
	if !serving {
		t.Fatal("relkey serve has not started: ", first)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return mysqlServer{
		name: "relkey", address: strings.Fields(rest)[0], password: sysbenchPassword, database: "relkey",
		cpu: processCPU(strconv.Itoa(cmd.Process.Pid)), redisCPU: redis.cpu,
	}
}

func serveMariaDB(t testing.TB) mysqlServer {
	database := startMariaDBServer(t)
	address, err := url.Parse(database.URL)
	ok(t, err)
	return mysqlServer{
		name: "mariadb", address: address.Host, database: database.Name,
		cpu: mariaDBCPU(t, database.Open(t)), redisCPU: func() time.Duration { return 0 },
	}
}

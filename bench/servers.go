package main

import (
	"database/sql"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// maxCallers is the size of every connection pool, so that no caller waits for one.
const maxCallers = 256

// redisServer is a Redis that one peer has to itself.
type redisServer struct {
	*servertest.Server

	t testing.TB
}

func startRedis(t testing.TB) redisServer {
	// A rewrite of the file would fork in the middle of some other peer's turn.
	server := servertest.StartRedis(t, "--appendonly", "yes", "--appendfsync", "everysec", "--auto-aof-rewrite-percentage", "0")
	return redisServer{server, t}
}

// peer returns a peer that has no calls yet.
func (s redisServer) peer(name string) *peer {
	p := newPeer(name)
	p.cpu, p.memory = s.cpu, s.memory
	return p
}

func (s redisServer) goRedis() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: s.Addr, PoolSize: maxCallers, ReadTimeout: time.Minute})
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

// goRedisWays returns go-redis with a connection for each caller, and with its
// automatic pipelining, by the names of those ways.
func (s redisServer) goRedisWays() map[string]redis.UniversalClient {
	pipelined, err := s.goRedis().AutoPipeline()
	ok(s.t, err)
	return map[string]redis.UniversalClient{"pool": s.goRedis(), "pipelined": pipelined}
}

// rueidis returns a client that pipelines all callers over one connection.
func (s redisServer) rueidis() rueidis.Client {
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{s.Addr}, ForceSingleClient: true, DisableCache: true, PipelineMultiplex: -1,
	})
	ok(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

// info returns the numbers in a section of INFO.
func (s redisServer) info(section string) map[string]float64 {
	numbers := map[string]float64{}
	for line := range strings.FieldsSeq(s.Do(s.t, "INFO", section)) {
		name, text, _ := strings.Cut(line, ":")
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			numbers[name] = n
		}
	}
	return numbers
}

func (s redisServer) cpu() time.Duration {
	info := s.info("cpu")
	return time.Duration((info["used_cpu_user"] + info["used_cpu_sys"]) * float64(time.Second))
}

// memory leaves out the buffers, which do not grow with the data.
func (s redisServer) memory() float64 {
	info := s.info("memory")
	return info["used_memory"] - info["mem_clients_normal"] - info["mem_aof_buffer"]
}

func startMariaDBServer(t testing.TB) servertest.Database {
	return servertest.StartMariaDB(t,
		"--innodb-flush-log-at-trx-commit=2", "--debug-no-sync=0", "--innodb-buffer-pool-size=2G", "--innodb-log-file-size=512M",
		"--innodb-adaptive-hash-index=ON", "--skip-name-resolve", "--local-infile=1", "--max-connections="+strconv.Itoa(2*maxCallers))
}

func startMariaDB(t testing.TB) *sql.DB {
	database := startMariaDBServer(t)
	database.DSN += "?parseTime=true"
	db := database.Open(t)
	db.SetMaxIdleConns(maxCallers)
	return db
}

func mariaDBCPU(t testing.TB, db *sql.DB) func() time.Duration {
	var pidFile string
	ok(t, db.QueryRowContext(ctx, "SELECT @@pid_file").Scan(&pidFile))
	pid, err := os.ReadFile(pidFile)
	ok(t, err)
	return processCPU(strings.TrimSpace(string(pid)))
}

// processCPU returns a reader of a process's CPU time, which gives zero where there is no /proc.
func processCPU(pid string) func() time.Duration {
	return func() time.Duration {
		const userField, systemField, tick = 13, 14, 10 * time.Millisecond
		stat, _ := os.ReadFile("/proc/" + pid + "/stat") //nolint:gosec // It is our own server.
		fields := strings.Fields(string(stat))
		if len(fields) <= systemField {
			return 0
		}
		user, _ := strconv.Atoi(fields[userField])
		system, _ := strconv.Atoi(fields[systemField])
		return time.Duration(user+system) * tick
	}
}

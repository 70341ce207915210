package faults

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// statistic returns the number after a text in a section of INFO, or 0.
func statistic(t *testing.T, s *servertest.Server, section, before string) (n int) {
	t.Helper()
	if match := regexp.MustCompile(before + `(\d+)`).FindStringSubmatch(s.Do(t, "INFO", section)); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

func refusals(t *testing.T, s *servertest.Server, code string) int {
	t.Helper()
	return statistic(t, s, "errorstats", "errorstat_"+code+":count=")
}

func TestScriptFlush(t *testing.T) {
	t.Parallel()
	s := servertest.StartRedis(t)
	r := start(t, s.URL)
	for range repeats {
		goal := refusals(t, s, "NOSCRIPT") + 40
		servertest.Eventually(t, "scripts to be missed", func() bool {
			s.Do(t, "SCRIPT", "FLUSH")
			return refusals(t, s, "NOSCRIPT") >= goal
		})
		r.recovers()
	}
	r.finish()
	r.only()
}

func TestServerKilledAndRestarted(t *testing.T) {
	t.Parallel()
	s := servertest.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	r := start(t, s.URL)
	for range repeats {
		before := len(r.failed(""))
		s.Kill()
		servertest.Eventually(t, "calls to fail", func() bool { return len(r.failed("")) > before })
		s.Restart()
		r.recovers()
	}
	r.finish()
}

func TestFullServer(t *testing.T) {
	t.Parallel()
	s := servertest.StartRedis(t)
	r := start(t, s.URL)
	for i := range repeats {
		// At the very limit, deletes make room and some writes get through.
		servertest.Eventually(t, "writes to be refused", func() bool {
			s.Do(t, "CONFIG", "SET", "maxmemory", strconv.Itoa(statistic(t, s, "memory", "used_memory:")-(i%3)*20_000))
			return len(r.failed("maxmemory")) >= 50*(i+1)
		})
		s.Do(t, "CONFIG", "SET", "maxmemory", "0")
		r.recovers()
	}
	r.finish()
	r.only("maxmemory")
}

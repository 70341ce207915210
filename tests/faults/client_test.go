package faults

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// victimVariable makes the test binary a client of the URL that it holds.
const victimVariable = "RELKEY_TEST_VICTIM"

// beVictim runs the workload until it is killed, with its ledger on standard output.
func beVictim(url, namespace, first string) {
	c, err := connect(context.Background(), url, namespace)
	if err != nil {
		log.Fatal(err)
	}
	number, _ := strconv.ParseInt(first, 10, 64)
	record := func(fact string, by bounds) { fmt.Printf("%q %d %d\n", fact, by.least, by.most) }
	for i := range int64(workers) {
		go func() {
			w := &worker{client: c, record: record, number: number + i, counted: map[string]int64{}}
			for {
				w.round(context.Background())
			}
		}()
	}
	select {}
}

func TestKilledClient(t *testing.T) {
	t.Parallel()
	r := start(t, servertest.Redis(t))
	for i := range repeats {
		victim := exec.CommandContext(t.Context(), os.Args[0], r.namespace, strconv.Itoa((i+1)*workers))
		victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+servertest.Redis(t)), os.Stderr
		lines := bufio.NewScanner(must(victim.StdoutPipe())(t))
		must(0, victim.Start())(t)
		read, fatal := 0, 120+137*i
		for ; lines.Scan(); read++ {
			var fact string
			var by bounds
			must(fmt.Sscanf(lines.Text(), "%q %d %d", &fact, &by.least, &by.most))(t)
			if r.ledger.record(fact, by); read == fatal {
				must(0, victim.Process.Kill())(t)
			}
		}
		if err := victim.Wait(); read <= fatal {
			t.Fatalf("the client ended by itself: %v", err)
		}
		r.recovers()
	}
	r.finish()
	r.only()
}

func TestConnectionsCutInMidReply(t *testing.T) {
	t.Parallel()
	proxy := servertest.StartProxy(t, servertest.Redis(t))
	r := start(t, proxy.URL)
	for i := range repeats {
		servertest.Eventually(t, "writes to lose their replies", func() bool {
			proxy.Tear()
			return len(r.failed("outcome unknown")) >= 10*(i+1)
		})
		r.recovers()
	}
	r.finish()
}

package cli

import (
	"bufio"
	"context"
	"database/sql"
	"io"
	"regexp"
	"strings"
	"testing"
)

func TestServeMakesUpAPasswordAndDrainsWhenStopped(t *testing.T) {
	t.Setenv(passwordVariable, "")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer out.Close()
		status <- (&app{stdout: out, stderr: out}).run(ctx, []string{"--url", "mem:", "serve", "--listen", "127.0.0.1:0", "--user", "app"})
	}()
	lines := bufio.NewReader(printed)
	first, _ := lines.ReadString('\n')
	second, _ := lines.ReadString('\n')
	found := regexp.MustCompile(`(?s)^The password of app is (\w{26}) .* address=(\S+)`).FindStringSubmatch(first + second)
	if found == nil {
		t.Fatalf("it printed %q", first+second)
	}
	go func() { _, _ = io.Copy(io.Discard, lines) }()
	for login, works := range map[string]bool{"app:" + found[1]: true, "root:" + found[1]: false, "app": false} {
		db, err := sql.Open("mysql", login+"@tcp("+found[2]+")/relkey")
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		if err := db.Ping(); (err == nil) != works {
			t.Errorf("as %s: %v", login, err)
		}
	}
	if stop(); <-status != exitDone {
		t.Error("stopping it is no failure")
	}
}

func TestServeNeedsTLSBeyondLoopback(t *testing.T) {
	// The context has ended, so that nothing would be served even if the check failed.
	ctx, stop := context.WithCancel(t.Context())
	stop()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		var stderr strings.Builder
		status := (&app{stdout: io.Discard, stderr: &stderr}).run(ctx, []string{"--url", "mem:", "serve", "--listen", address})
		if status != exitUsage || !strings.Contains(stderr.String(), "--tls-cert") {
			t.Errorf("at %s: status %d, %s", address, status, &stderr)
		}
	}
}

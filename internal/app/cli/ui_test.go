package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestUIServesAtThePrintedAddressUntilItIsStopped(t *testing.T) {
	for flag, want := range map[string]string{"--write=false": "start relkey ui with --write", "--write": `"error":""`} {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		printed, stdout := io.Pipe()
		status := make(chan int, 1)
		go func() {
			defer stdout.Close()
			status <- (&app{stdout: stdout, stderr: io.Discard}).run(ctx, []string{"--url", "mem:", "ui", flag})
		}()
		line, _ := bufio.NewReader(printed).ReadString('\n')
		address := regexp.MustCompile(`^(http://127\.0\.0\.1:(\d+)/)#token=(\w{26})\n$`).FindStringSubmatch(line)
		if address == nil {
			t.Fatalf("it printed %q", line)
		}
		if body := postSQL(t, address[1], address[3]); !strings.Contains(body, want) {
			t.Errorf("%s: got %s", flag, body)
		}
		if body := postSQL(t, address[1], "other"); !strings.Contains(body, "token is missing or wrong") {
			t.Errorf("with another token: got %s", body)
		}

		var stderr strings.Builder
		second := (&app{stdout: io.Discard, stderr: &stderr}).run(ctx, []string{"--url", "mem:", "ui", "--port", address[2]})
		if second != exitFailed || !strings.HasPrefix(stderr.String(), "relkey: --port: ") {
			t.Errorf("on a port in use: status %d, %s", second, &stderr)
		}
		if stop(); <-status != exitDone {
			t.Error("stopping it is no failure")
		}
	}
}

func postSQL(t *testing.T, base, token string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, base+"api/sql", strings.NewReader(`{"sql": "CREATE TABLE t (id INT)"}`))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

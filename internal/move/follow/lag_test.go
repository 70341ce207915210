package follow

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestTheLagIsHowFarTheCopyIsBehind(t *testing.T) {
	var m lagMeter
	at := func(second int) time.Time { return time.Unix(int64(1000+second), 0) }
	want := func(second int, lag time.Duration, reason string) {
		t.Helper()
		if gotLag, gotReason := m.read(at(second)); gotLag != lag || gotReason != reason {
			t.Errorf("at %d: got %v, %q; want %v, %q", second, gotLag, gotReason, lag, reason)
		}
	}
	want(0, 0, "")
	m.start(at(0))
	m.applied(at(0), at(1))
	want(2, time.Second, "")

	// A slow link delays the heartbeats of an idle source too.
	m.applied(at(2), at(16))
	want(17, 14*time.Second, arrivingLate)
	m.heard(at(4), at(18))
	m.drained()
	want(19, 14*time.Second, arrivingLate)

	// A heartbeat does not count while changes wait.
	m.heard(at(20), at(20))
	want(20, 14*time.Second, arrivingLate)
	m.drained()
	want(21, 0, "")

	want(80, time.Minute, sourceSilent)
	m.setWriting(true)
	want(80, time.Minute, redisSlow)
	m.fail(errors.New("refused"))
	want(90, 70*time.Second, "refused")
	m.reset()
	want(90, 0, "")
}

func TestAFollowerThatIsBehindIsNotHealthy(t *testing.T) {
	var f Follower
	get := func(path string) string {
		reply := httptest.NewRecorder()
		f.Handler().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return fmt.Sprint(reply.Code, " ", reply.Body)
	}
	f.status.enter(streaming)
	f.status.lag.start(time.Now().Add(-time.Hour))
	if got := get("/healthz"); !strings.HasPrefix(got, "503 streaming\n1h0m") || !strings.Contains(got, sourceSilent) {
		t.Errorf("/healthz gives %q", got)
	}
	if got := get("/metrics"); !strings.Contains(got, "\nrelkey_follow_lag_seconds 36") {
		t.Errorf("/metrics gives %s", got)
	}
	f.status.lag.heard(time.Now(), time.Now())
	f.status.lag.drained()
	if got := get("/healthz"); got != "200 streaming\n" {
		t.Errorf("/healthz gives %q", got)
	}
}

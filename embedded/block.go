package embedded

import (
	"strconv"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2/server"
)

// blockingTimeout returns how long a well-formed blocking command may wait.
func blockingTimeout(name string, args []string) (time.Duration, bool) {
	if len(args) == 0 {
		return 0, false
	}
	text := args[len(args)-1]
	switch name {
	case "BLPOP", "BRPOP", "BLMOVE", "BRPOPLPUSH", "BZPOPMIN", "BZPOPMAX":
	case "BZMPOP":
		text = args[0]
	default:
		return 0, false
	}
	n, err := strconv.ParseFloat(text, 64)
	return time.Duration(n * float64(time.Second)), err == nil && n >= 0
}

// block tries a blocking command after each change, so that it never waits with
// the engine locked. It reports false inside MULTI, where commands do not wait.
func (e *engine) block(peer *server.Peer, words []string, timeout time.Duration) bool {
	const lookForHangUp = 100 * time.Millisecond
	end := time.Now().Add(timeout)
	for !peer.Closed() && e.redis.Ctx.Err() == nil {
		reply, changed := e.try(peer, words)
		if reply == "" {
			return false
		}
		wait := lookForHangUp
		if timeout > 0 {
			wait = min(wait, time.Until(end))
		}
		if changed == nil || wait <= 0 {
			peer.WriteRaw(reply)
			break
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-e.redis.Ctx.Done():
		}
	}
	return true
}

// try runs a blocking command without waiting. If it found nothing, the channel
// closes at the next change.
func (e *engine) try(peer *server.Peer, words []string) (reply string, changed <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, open := e.queued[peer]; open {
		return "", nil
	}
	e.tick()
	replies := string(e.do(peer.Resp3, []string{"MULTI"}, words, []string{"EXEC"}))
	reply, queued := strings.CutPrefix(replies, "+OK\r\n+QUEUED\r\n*1\r\n")
	if !queued {
		reply = strings.SplitAfter(replies, "\r\n")[1]
	}
	if reply == "_\r\n" || reply == "*-1\r\n" || reply == "$-1\r\n" {
		clear(e.touched)
		return reply, e.changed
	}
	e.settle()
	return reply, nil
}

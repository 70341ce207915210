//go:build unix

package lock_test

import (
	"strconv"
	"syscall"
	"testing"
	"time"

	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

func TestAPausedHolderLearnsOfItsLoss(t *testing.T) {
	t.Parallel()
	db, lines := pt.Redis(t), make(chan string)
	child := pt.StartChild(t, db, lines)
	fence := pt.Must(strconv.ParseInt(pt.Receive(t, lines), 10, 64))
	pt.OK(t, child.Signal(syscall.SIGSTOP))
	held := pt.Must(locker(db, time.Minute).Acquire(t.Context(), "a"))
	pt.OK(t, child.Signal(syscall.SIGCONT))
	pt.Equal(t, pt.Receive(t, lines), "true")
	pt.Equal(t, held.Fence() > fence, true)
	pt.OK(t, held.Release(t.Context()))
}

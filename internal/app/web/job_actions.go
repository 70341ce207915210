package web

import (
	"context"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/timer"
)

var errNotDead = fault.New(fault.ErrNotFound, "the item is no longer a dead letter, so nothing was changed")

type jobActionRequest struct {
	// Kind is "queue" or "timer". Name and ID are as escape writes them.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Action is "revive" or "discard" for the dead letter ID, or "pause" or "resume" for a queue.
	Action string `json:"action"`
	ID     string `json:"id"`
}

// jobAction changes a queue or a set of timers.
func (s *server) jobAction(ctx context.Context, in jobActionRequest) (struct{}, error) {
	name, err := unescape(in.Name)
	if err != nil {
		return struct{}{}, err
	}
	id, err := unescape(in.ID)
	if err != nil {
		return struct{}{}, err
	}
	act := s.queueAction
	if in.Kind == "timer" {
		act = s.timerAction
	}
	done, err := act(ctx, name, in.Action, id)
	if err == nil && !done {
		err = errNotDead
	}
	return struct{}{}, err
}

func (s *server) queueAction(ctx context.Context, name, action, id string) (bool, error) {
	q, err := queue.New[string](s.public(), name, queue.Options{})
	if err != nil {
		return false, err
	}
	switch action {
	case "revive":
		return q.Revive(ctx, id)
	case "discard":
		return q.Discard(ctx, id)
	case "pause":
		return true, q.Pause(ctx)
	case "resume":
		return true, q.Resume(ctx)
	}
	return false, fault.New(fault.ErrInvalid, "a queue cannot %q", action)
}

func (s *server) timerAction(ctx context.Context, name, action, id string) (bool, error) {
	timers, err := timer.New[string](s.public(), name, timer.Options{})
	if err != nil {
		return false, err
	}
	switch action {
	case "revive":
		return timers.Revive(ctx, id)
	case "discard":
		return timers.Discard(ctx, id)
	}
	return false, fault.New(fault.ErrInvalid, "timers cannot %q", action)
}

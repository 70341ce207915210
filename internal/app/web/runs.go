package web

import (
	"context"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/base/fault"
)

// keptRuns is how many finished runs can be asked about.
const keptRuns = 8

// runs are the scripts that may write. Each has an id from the page, runs once however
// often that is sent, and goes on when the browser hangs up. It is safe for concurrent use.
type runs struct {
	mu   sync.Mutex
	list []*run
}

type run struct {
	id   string
	stop context.CancelFunc
	// done is closed once the outcome is set.
	done chan struct{}
	out  transcript
	err  error
}

type runRequest struct {
	ID string `json:"id"`
}

// once calls do, unless a run has that id already, and returns the run's outcome.
func (r *runs) once(ctx context.Context, id string, do func(context.Context) (transcript, error)) (transcript, error) {
	detached, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	fresh := &run{id: id, stop: stop, done: make(chan struct{})}
	if earlier := r.add(fresh); earlier != nil {
		return earlier.await(ctx)
	}
	defer close(fresh.done)
	fresh.out, fresh.err = do(detached)
	return fresh.out, fresh.err
}

// add returns the run that has the same id, or else adds this one.
func (r *runs) add(fresh *run) *run {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier := r.find(fresh.id); earlier != nil {
		return earlier
	}
	if oldest := slices.IndexFunc(r.list, (*run).finished); oldest >= 0 && len(r.list) >= keptRuns {
		r.list = slices.Delete(r.list, oldest, oldest+1)
	}
	r.list = append(r.list, fresh)
	return nil
}

func (r *runs) find(id string) *run {
	if at := slices.IndexFunc(r.list, func(other *run) bool { return other.id == id }); at >= 0 && id != "" {
		return r.list[at]
	}
	return nil
}

func (r *runs) known(id string) (*run, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found := r.find(id); found != nil {
		return found, nil
	}
	return nil, fault.New(fault.ErrNotFound,
		"the outcome of the last run is no longer known, so look at the data before you run it again")
}

// outcome waits for a run that an earlier request has started.
func (r *runs) outcome(ctx context.Context, in runRequest) (transcript, error) {
	found, err := r.known(in.ID)
	if err != nil {
		return transcript{}, err
	}
	return found.await(ctx)
}

// stop ends a run. Its outcome says how far it came.
func (r *runs) stop(_ context.Context, in runRequest) (struct{}, error) {
	found, err := r.known(in.ID)
	if err == nil {
		found.stop()
	}
	return struct{}{}, err
}

func (r *run) finished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *run) await(ctx context.Context) (transcript, error) {
	select {
	case <-r.done:
		return r.out, r.err
	case <-ctx.Done():
		return transcript{}, ctx.Err()
	}
}

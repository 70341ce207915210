package lock

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

const (
	// Lease is how long the locks of a dead process last.
	Lease      = 5 * time.Second
	renewEvery = time.Second
	// tokenLength gives 60 random bits.
	tokenLength = 12
	// requestsPerCall bounds the work of one script.
	requestsPerCall = 1000
)

var leaseText = strconv.FormatInt(Lease.Milliseconds(), 10)

// ErrLost means that an owner's lease ran out, or that the server lost its locks. The owner is of no further use.
var ErrLost = fault.New(fault.ErrConflict, "the transaction's locks were lost; try it again")

// Owner holds locks until it is closed. It serves one goroutine at a time.
type Owner struct {
	conn  *conn.Conn
	waits string
	token string
	// fickle is set once it has given up a request that others may have waited for; see Await.
	fickle bool
	// Incidental has the hashes that LOCK TABLES has locked only for the sake of a foreign key.
	Incidental []string

	// mu guards what the renewals and other owners look at.
	mu     sync.Mutex
	hashes map[string]*holding
	timer  *time.Timer
	// released is closed, and replaced, whenever the owner lets go of anything.
	released chan struct{}
	legacy   Legacy
}

// holding is what an owner has in one hash.
type holding struct {
	// requests has all that may be in a queue, with true for those that are granted.
	requests map[Request]bool
	// leased is set once something is granted, and so depends on the lease.
	leased bool
}

// local has the owners of this process that have requested anything, by token.
var local sync.Map

// NewOwner returns an owner of locks in a namespace. It sends nothing.
func NewOwner(c *conn.Conn, space keys.Space) *Owner {
	return &Owner{conn: c, waits: space.Waits(), token: rand.Text()[:tokenLength]}
}

// Token names the owner on the server.
func (o *Owner) Token() string { return o.token }

// Count returns the number of requests that the owner has made in a hash.
func (o *Owner) Count(key string) int {
	if h := o.hashes[key]; h != nil {
		return len(h.requests)
	}
	return 0
}

// Holds reports whether the owner has been granted a request, or one that includes it.
func (o *Owner) Holds(key string, r Request) bool {
	h := o.hashes[key]
	if h == nil {
		return false
	}
	granted := h.requests
	reads := r.intention().Mode == IntendShared
	return granted[r] || granted[Request{r.Name, Exclusive}] || granted[Request{Whole, Exclusive}] ||
		reads && granted[Request{Whole, Shared}] ||
		r.Mode == IntendShared && granted[Request{r.Name, IntendExclusive}]
}

// Acquire takes locks in the hash at key, in order. It waits for each as Await does, and
// keeps those that it has got if it fails.
func (o *Owner) Acquire(ctx context.Context, key string, requests ...Request) error {
	return o.AcquireWithNote(ctx, key, "", requests...)
}

// AcquireWithNote is Acquire that then replaces the owner's note, unless that is empty.
func (o *Owner) AcquireWithNote(ctx context.Context, key, note string, requests ...Request) error {
	rest := o.missing(key, requests)
	if note != "" {
		rest = append(rest, Request{Whole, IntendShared}, Ranges)
	}
	if len(rest) == 0 {
		return nil
	}
	waits := Patience(ctx) > 0
	err := o.Await(ctx, func() (blockers []string, err error) {
		for err == nil && len(blockers) == 0 && len(rest) > 0 {
			rest, blockers, err = o.request(ctx, key, note, rest, waits)
		}
		return blockers, err
	})
	if err != nil && waits && len(rest) > 0 && !o.Holds(key, rest[0]) {
		// Others would go on waiting behind it. If this fails, Close or the lease sees to it.
		_ = o.Release(ctx, key, rest[0])
	}
	return err
}

// missing returns the requests that are not granted yet, each behind its intention.
func (o *Owner) missing(key string, requests []Request) (rest []Request) {
	var intended Request
	for _, r := range requests {
		if o.Holds(key, r) {
			continue
		}
		if r.Name != Whole && r.intention() != intended && !o.Holds(key, r.intention()) {
			intended = r.intention()
			rest = append(rest, intended)
		}
		rest = append(rest, r)
	}
	return rest
}

// request makes one call. It returns the requests that are left, and whom the first of them waits for.
func (o *Owner) request(
	ctx context.Context, key, note string, requests []Request, waits bool,
) (rest []Request, blockers []string, err error) {
	sent := requests[:min(len(requests), requestsPerCall)]
	if len(sent) < len(requests) {
		note = ""
	}
	h := o.expect(key, sent)
	args := []string{o.token, leaseText, strconv.FormatBool(h.leased), strconv.FormatBool(waits), note}
	reply, err := o.run(ctx, acquireScript, key, appendRequests(args, sent))
	if err != nil {
		return requests, nil, err
	}
	parts, _ := reply.ToArray()
	granted, _ := parts[0].AsInt64()
	if granted < 0 {
		return requests, nil, ErrLost
	}
	for _, part := range parts[1:] {
		token, _ := part.ToString()
		blockers = append(blockers, token)
	}
	o.Granted(key, sent[:granted]...)
	return requests[granted:], blockers, nil
}

// expect notes requests before they are sent, so that Close releases them even if the reply is lost.
func (o *Owner) expect(key string, requests []Request) *holding {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.hashes == nil {
		o.hashes = map[string]*holding{}
		o.released = make(chan struct{})
		o.timer = time.AfterFunc(renewEvery, o.renew)
		local.Store(o.token, o)
	}
	h := o.hashes[key]
	if h == nil {
		h = &holding{requests: map[Request]bool{}}
		o.hashes[key] = h
	}
	for _, r := range requests {
		granted := h.requests[r]
		h.requests[r] = granted
	}
	return h
}

// appendRequests appends the modes of some requests as one word, and then their names.
func appendRequests(args []string, requests []Request) []string {
	var modes strings.Builder
	for _, r := range requests {
		modes.WriteString(string(r.Mode))
	}
	args = append(args, modes.String())
	for _, r := range requests {
		args = append(args, r.Name)
	}
	return args
}

// run sends a script again if its reply is lost, which all of this package's allow.
func (o *Owner) run(ctx context.Context, s *conn.Script, key string, args []string) (rueidis.RedisMessage, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		reply, err := o.conn.Run(ctx, s, []string{key}, args)
		switch {
		case !errors.Is(err, fault.ErrOutcomeUnknown):
			return reply, err
		case ctx.Err() != nil:
			return reply, ctx.Err()
		case attempt == attempts:
			return reply, ErrLost
		}
	}
}

// renew extends the leases, and sets its own timer again.
func (o *Owner) renew() {
	var calls []conn.Call
	o.mu.Lock()
	for key, h := range o.hashes {
		if h.leased {
			args := []string{o.token, leaseText, "true", "false", "", ""}
			calls = append(calls, conn.Call{Script: acquireScript, Keys: []string{key}, Args: args})
		}
	}
	o.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), Lease)
	defer cancel()
	closed := func(r conn.Result) bool { return errors.Is(r.Err, conn.ErrClosed) }
	if len(calls) > 0 && slices.ContainsFunc(o.conn.RunMany(ctx, calls...), closed) {
		local.Delete(o.token)
		return
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	if o.hashes != nil {
		o.timer.Reset(renewEvery)
	}
}

// Release gives up some requests before the others.
func (o *Owner) Release(ctx context.Context, key string, requests ...Request) error {
	h := o.hashes[key]
	if h == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Lease)
	defer cancel()
	reply, err := o.run(ctx, releaseScript, key, appendRequests([]string{o.token}, requests))
	alone, _ := reply.AsBool()
	o.fickle = o.fickle || !alone
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range requests {
		delete(h.requests, r)
	}
	close(o.released)
	o.released = make(chan struct{})
	return nil
}

// Close gives up everything, even if ctx has ended. What it cannot reach is free when the lease runs out.
func (o *Owner) Close(ctx context.Context) {
	if o.hashes == nil {
		return
	}
	var calls []conn.Call
	for key, h := range o.hashes {
		names := h.names()
		for first := 0; first == 0 || first < len(names); first += requestsPerCall {
			args := append([]string{o.token}, names[first:min(first+requestsPerCall, len(names))]...)
			calls = append(calls, conn.Call{Script: leaveScript, Keys: []string{key}, Args: args})
		}
	}
	if len(calls) > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Lease)
		defer cancel()
		o.conn.RunMany(ctx, calls...)
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	o.hashes = nil
	o.timer.Stop()
	close(o.released)
	local.Delete(o.token)
}

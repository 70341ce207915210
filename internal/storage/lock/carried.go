package lock

// A table's script can take and free an owner's locks in the call that reads or writes the rows.
// These methods give it its arguments, and tell the owner what it has done.

import (
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// Ask returns the arguments with which a script makes those of some requests that are not granted yet:
// the token, the lease, whether the owner has been here before, their modes and their names. It returns those too.
func (o *Owner) Ask(key string, requests ...Request) (args []string, asked []Request) {
	asked = o.missing(key, requests)
	h := o.expect(key, asked)
	args = append(make([]string, 0, 4+len(asked)), o.token, leaseText, strconv.FormatBool(h.leased))
	return appendRequests(args, asked), asked
}

// Queued notes a request that a script has made, and that must wait.
func (o *Owner) Queued(key string, r Request) { o.expect(key, []Request{r}) }

// Granted notes requests that a script has been granted. Ask must have been called for their hash.
func (o *Owner) Granted(key string, requests ...Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	h := o.hashes[key]
	h.leased = h.leased || len(requests) > 0
	for _, r := range requests {
		h.requests[r] = true
	}
}

// Holding lists an owner's locks in one hash, but for Whole.
type Holding struct {
	Key   string
	Names []string
}

// Holdings returns what a script must free, so that the owner leaves the hashes that have a prefix.
// It leaves out those that would be much work.
func (o *Owner) Holdings(prefix string) (all []Holding) {
	room := requestsPerCall
	for key, h := range o.hashes {
		if strings.HasPrefix(key, prefix) && len(h.requests) <= room {
			all, room = append(all, Holding{key, h.names()}), room-len(h.requests)
		}
	}
	return all
}

// Left notes that a script has freed some holdings. Others of this process learn of that by Close.
func (o *Owner) Left(all []Holding) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, h := range all {
		delete(o.hashes, h.Key)
	}
}

// Legacy returns the row with an id in a table as a transaction has left it, if that has written it.
type Legacy func(t *schema.Table, id string) (row schema.Row, written bool)

// HandOn lets those who wait right behind the owner, in this process, learn what it has committed.
func (o *Owner) HandOn(l Legacy) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// A waiter takes it as the sign that its lock is granted.
	if len(o.hashes) == 0 {
		o.legacy = l
	}
}

// Inherit returns what the owner has handed on, or nil.
func (o *Owner) Inherit() Legacy {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.legacy
}

// Local returns the open owner that has a token, or nil if that is not in this process.
func Local(token string) *Owner {
	found, _ := local.Load(token)
	o, _ := found.(*Owner)
	return o
}

func (h *holding) names() []string {
	names := make([]string, 0, len(h.requests))
	for r := range h.requests {
		if r.Name != Whole {
			names = append(names, r.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

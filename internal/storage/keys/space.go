// Package keys builds every key name, and encodes the members that go into
// index keys. Both are a public format, described in docs/keys.md.
package keys

import (
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

const maxNamespace = 128

// Space is the part of a server's keyspace that belongs to one namespace. The
// zero Space has no namespace.
type Space struct {
	namespace string
	prefix    string
}

// NewSpace returns the space of a namespace, which may be empty.
func NewSpace(namespace string) (Space, error) {
	if namespace == "" {
		return Space{}, nil
	}
	if len(namespace) > maxNamespace {
		return Space{}, fault.New(fault.ErrLimit, "the namespace has %d bytes; the limit is %d",
			len(namespace), maxNamespace)
	}
	return Space{namespace: namespace, prefix: "{" + Escape(namespace) + "}:"}, nil
}

// Namespace returns the name that the space was made from.
func (s Space) Namespace() string { return s.namespace }

// Prefix returns the hash tag that starts every table key, or "".
func (s Space) Prefix() string { return s.prefix }

// Catalog names the hash that holds the table definitions.
func (s Space) Catalog() string { return s.prefix + "##catalog" }

// Version names the hash that holds the current revision of each table.
func (s Space) Version() string { return s.prefix + "##version" }

// Clock names the hash that holds the latest position of each table's change log.
func (s Space) Clock() string { return s.prefix + "##clock" }

// Waits names the hash in which the owners of locks say whom they wait for.
func (s Space) Waits() string { return s.prefix + "##waits" }

// Outbox names the sorted set of the jobs that transactions have committed and not yet delivered.
func (s Space) Outbox() string { return s.prefix + "##outbox" }

// Outboxes names the set of the outboxes that the namespace has used in other hash slots.
func (s Space) Outboxes() string { return s.prefix + "##outbox:others" }

// Databases names the hash that lists the namespaces which CREATE DATABASE has made.
func (s Space) Databases() string { return s.prefix + "##databases" }

// Names names the hash of the locks that sessions take with GET_LOCK.
func (s Space) Names() string { return s.prefix + "##names" }

// Follower names the hash that holds a follower's lease and its position in the source.
func (s Space) Follower(name string) string { return s.prefix + "##follow:" + Escape(name) }

// Owner names the lease that keeps the temporary tables of one session alive.
func (s Space) Owner(token string) string { return s.prefix + "##owner:" + token }

// Guards returns the keys that every table script declares: one that exists and
// one that never does. While a Cluster slot migrates, that mix makes both nodes
// answer TRYAGAIN before the script starts, instead of running it on half the keys.
func (s Space) Guards() []string { return []string{s.Version(), s.Never()} }

// Never names a key that never exists.
func (s Space) Never() string { return s.prefix + "##never" }

// Holding returns the space of the group or partition that has a key, or else s.
func (s Space) Holding(key string) Space {
	if tag, _, found := strings.Cut(key, "}:"); found && strings.HasPrefix(tag, "{") {
		s.prefix = tag + "}:"
	}
	return s
}

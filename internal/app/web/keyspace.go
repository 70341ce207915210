package web

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

type keyspaceRequest struct {
	// Match is a glob, or with Literal a part of a name. It may have the escapes that escape writes.
	Match    string `json:"match"`
	Type     string `json:"type"`
	Literal  bool   `json:"literal"`
	Thorough bool   `json:"thorough"`
	Cursor   string `json:"cursor"`
}

type foldedKeys struct {
	pageInfo
	// Exact are the keys whose whole name is the text to match, read with escapes or without.
	Exact    []string    `json:"exact"`
	Branches []branch    `json:"branches"`
	Keys     []listedKey `json:"keys"`
	// Seen counts the keys that were folded, and OnServer those of the server.
	Seen     int64 `json:"seen"`
	OnServer int64 `json:"onServer"`
	Complete bool  `json:"complete"`
}

type branch struct {
	Pattern string `json:"pattern"`
	// Glob matches the branch's keys, and maybe others.
	Glob      string `json:"glob"`
	Type      string `json:"type"`
	Keys      int64  `json:"keys"`
	Bytes     int64  `json:"bytes"`
	Expiring  int64  `json:"expiring"`
	Estimated bool   `json:"estimated"`
}

type listedKey struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Bytes     int64  `json:"bytes"`
	Estimated bool   `json:"estimated"`
}

var wildcards = strings.NewReplacer("<n>", "*", "<id>", "*", "<s>", "*", "<partition>", "*")

// keyspace folds the server's keys, as far as the limits allow.
func (s *server) keyspace(ctx context.Context, in keyspaceRequest) (foldedKeys, error) {
	out := foldedKeys{Branches: []branch{}, Keys: []listedKey{}, Complete: true}
	match, err := unescape(in.Match)
	if err != nil {
		// So a backslash before * or [ is the glob's own.
		match = in.Match
	}
	if out.OnServer, err = keyspace.Size(ctx, s.db.Conn()); err != nil {
		return out, err
	}
	if out.Exact, err = s.existing(ctx, slices.Compact([]string{match, in.Match})); err != nil {
		return out, err
	}
	if in.Literal {
		match = "*" + keys.QuoteGlob(match) + "*"
	}
	ctx, cancel := s.limits.budget(ctx, in.Thorough)
	defer cancel()
	var tree keyspace.Tree
	for key, err := range keyspace.Measure(ctx, s.db.Conn(), keyspace.Filter{Pattern: match, Type: in.Type}, nil) {
		if outOfTime(ctx, err) || err == nil && out.Seen == s.limits.folded && !in.Thorough {
			out.Complete = false
			break
		} else if err != nil {
			return out, err
		}
		tree.Add(key)
		if out.Seen++; out.Seen <= s.limits.folded && (in.Match != "" || in.Type != "") {
			out.Keys = append(out.Keys, listedKey{Name: escape(key.Name), Type: key.Type, Bytes: key.Bytes, Estimated: key.Estimated})
		}
	}
	slices.SortFunc(out.Keys, func(a, b listedKey) int { return cmp.Compare(a.Name, b.Name) })
	for _, b := range tree.Branches() {
		out.Branches = append(out.Branches, branch{
			Pattern: escape(b.Pattern), Glob: escape(wildcards.Replace(keys.QuoteGlob(b.Pattern))),
			Type: b.Type, Keys: b.Keys, Bytes: b.Bytes, Expiring: b.Expiring, Estimated: b.Estimated,
		})
	}
	out.Keys, out.pageInfo, err = pageOf(slices.Compact(out.Keys), in.Cursor, listedMembers)
	return out, err
}

// existing returns those of the names that a key has, as escape writes them.
func (s *server) existing(ctx context.Context, names []string) ([]string, error) {
	c, found := s.db.Conn(), []string{}
	for _, name := range names {
		if name == "" {
			continue
		}
		reply, err := c.Read(ctx, c.B().Exists().Key(name).Build())
		// An ACL may deny a name that only looks like a glob of allowed ones.
		if _, refused := conn.Reply(err); err != nil && !refused {
			return nil, err
		}
		if exists, _ := reply.AsBool(); err == nil && exists {
			found = append(found, escape(name))
		}
	}
	return found, nil
}

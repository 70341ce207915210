package web

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/storage/keys"
)

// listedKeys is how many of the scanned keys are named.
const listedKeys = 100

type keyspaceRequest struct {
	// Match is a glob, as escape writes it.
	Match    string `json:"match"`
	Type     string `json:"type"`
	Thorough bool   `json:"thorough"`
}

type foldedKeys struct {
	Branches []branch    `json:"branches"`
	Keys     []listedKey `json:"keys"`
	// Seen counts the keys that were folded, and Total those of the server.
	Seen     int64 `json:"seen"`
	Total    int64 `json:"total"`
	Complete bool  `json:"complete"`
}

type branch struct {
	Pattern string `json:"pattern"`
	// Glob matches the branch's keys, and maybe others.
	Glob     string `json:"glob"`
	Type     string `json:"type"`
	Keys     int64  `json:"keys"`
	Bytes    int64  `json:"bytes"`
	Expiring int64  `json:"expiring"`
}

type listedKey struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Bytes int64  `json:"bytes"`
}

var wildcards = strings.NewReplacer("<n>", "*", "<id>", "*", "<s>", "*", "<partition>", "*")

// keyspace folds the server's keys, as far as the limits allow.
func (s *server) keyspace(ctx context.Context, in keyspaceRequest) (foldedKeys, error) {
	out := foldedKeys{Branches: []branch{}, Keys: []listedKey{}, Complete: true}
	match, err := unescape(in.Match)
	if err == nil {
		out.Total, err = keyspace.Size(ctx, s.db.Conn())
	}
	if err != nil {
		return out, err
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
		if out.Seen++; out.Seen <= listedKeys {
			out.Keys = append(out.Keys, listedKey{Name: escape(key.Name), Type: key.Type, Bytes: key.Bytes})
		}
	}
	slices.SortFunc(out.Keys, func(a, b listedKey) int { return cmp.Compare(a.Name, b.Name) })
	for _, b := range tree.Branches() {
		out.Branches = append(out.Branches, branch{
			Pattern: escape(b.Pattern), Glob: escape(wildcards.Replace(keys.QuoteGlob(b.Pattern))),
			Type: b.Type, Keys: b.Keys, Bytes: b.Bytes, Expiring: b.Expiring,
		})
	}
	return out, nil
}

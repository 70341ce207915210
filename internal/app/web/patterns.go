package web

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/keys"
)

// listedNames is how many names of patterns are on a page. Every row may have its own.
const listedNames = 500

var patternKinds = []string{"queue", "timer", "leaderboard", "activity", "flags"}

type patternsRequest struct {
	Kinds    []string `json:"kinds"`
	Thorough bool     `json:"thorough"`
	Cursor   string   `json:"cursor"`
}

type patternList struct {
	pageInfo
	Patterns []patternUse `json:"patterns"`
	// Complete is false if the search has stopped early.
	Complete bool `json:"complete"`
}

type patternUse struct {
	Kind string `json:"kind"`
	// Name is as escape writes it.
	Name string `json:"name"`
	// Periods are those of a leaderboard, newest first. All time is the empty one.
	Periods []string `json:"periods"`
}

// patternKey is a key such as #KIND:{NAMESPACE:NAME:SUBJECT}:PART.
type patternKey struct{ key, kind, name, subject, part string }

func parsePatternKey(key string) (patternKey, bool) {
	kind, rest, opened := strings.Cut(strings.TrimPrefix(key, "#"), ":{")
	tag, part, closed := strings.Cut(rest, "}")
	words := append(strings.Split(tag, ":"), "", "")
	name, nameOK := keys.Unescape(words[1])
	subject, subjectOK := keys.Unescape(words[2])
	part, partOK := keys.Unescape(strings.TrimPrefix(part, ":"))
	return patternKey{key, kind, name, subject, part}, opened && closed && name != "" && nameOK && subjectOK && partOK
}

// searchPatterns visits the keys that match a glob until visit returns false, and
// reports whether it came to the end.
func (s *server) searchPatterns(ctx context.Context, glob string, thorough bool, visit func(patternKey) bool) (bool, error) {
	ctx, cancel := s.limits.budget(ctx, thorough)
	defer cancel()
	for names, err := range keyspace.Scan(ctx, s.db.Conn(), keyspace.Filter{Pattern: glob}) {
		if outOfTime(ctx, err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		for _, name := range names {
			if key, ok := parsePatternKey(name); ok && !visit(key) {
				return false, nil
			}
		}
	}
	return true, nil
}

// tagGlob matches the keys whose tag starts like this one.
func tagGlob(tag keys.Tag, then string) string {
	return keys.QuoteGlob(strings.TrimSuffix(tag.Key(), "}")) + then
}

// kindsGlob lets one scan serve several kinds: it matches their first letters.
func (s *server) kindsGlob(kinds []string) string {
	initials := ""
	for _, kind := range kinds {
		initials += kind[:1]
	}
	return "#[" + initials + "]*" + strings.TrimPrefix(tagGlob(s.db.Space().Pattern("", ""), "*"), "#")
}

// serverTime returns the server's time, in Unix milliseconds.
func (s *server) serverTime(ctx context.Context) (int64, error) {
	reply, err := s.db.Conn().Read(ctx, s.db.Conn().B().Time().Build())
	if err != nil {
		return 0, err
	}
	clock, err := reply.AsIntSlice()
	if err != nil {
		return 0, err
	}
	return clock[0]*1000 + clock[1]/1000, nil
}

// patterns finds the names in use. Patterns register nowhere, so that takes a scan.
func (s *server) patterns(ctx context.Context, in patternsRequest) (patternList, error) {
	if len(in.Kinds) == 0 || slices.ContainsFunc(in.Kinds, func(kind string) bool { return !slices.Contains(patternKinds, kind) }) {
		return patternList{}, fault.New(fault.ErrInvalid, "the kinds of pattern are %s", strings.Join(patternKinds, ", "))
	}
	type use struct{ kind, name string }
	found := map[use]map[string]bool{}
	complete, err := s.searchPatterns(ctx, s.kindsGlob(in.Kinds), in.Thorough, func(key patternKey) bool {
		if u := (use{key.kind, key.name}); slices.Contains(in.Kinds, key.kind) {
			if found[u] == nil {
				found[u] = map[string]bool{}
			}
			if key.kind == "leaderboard" {
				found[u][key.subject] = true
			}
		}
		return int64(len(found)) < s.limits.folded || in.Thorough
	})
	if err != nil {
		return patternList{}, err
	}
	out := patternList{Complete: complete}
	for u, periods := range found {
		newest := slices.Sorted(maps.Keys(periods))
		slices.Reverse(newest)
		out.Patterns = append(out.Patterns, patternUse{Kind: u.kind, Name: escape(u.name), Periods: newest})
	}
	slices.SortFunc(out.Patterns, func(a, b patternUse) int { return strings.Compare(a.Kind+" "+a.Name, b.Kind+" "+b.Name) })
	out.Patterns, out.pageInfo, err = pageOf(out.Patterns, in.Cursor, listedNames)
	return out, err
}

// public returns the database as the pattern packages take it.
func (s *server) public() *relkey.DB { return (*relkey.DB)(s.db) }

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

// mostNames bounds the list of one kind of pattern, since every row may have its own.
const mostNames = 500

var patternKinds = []string{"queue", "timer", "leaderboard", "activity", "flags"}

type patternsRequest struct {
	Kinds    []string `json:"kinds"`
	Thorough bool     `json:"thorough"`
}

type patternList struct {
	Patterns []patternUse `json:"patterns"`
	// Complete is false if the search ran out of time, and Full set if it found mostNames.
	Complete bool `json:"complete"`
	Full     bool `json:"full"`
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
// reports whether time was left.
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
				return true, nil
			}
		}
	}
	return true, nil
}

// tagGlob matches the keys whose tag starts like this one.
func tagGlob(tag keys.Tag, then string) string {
	return keys.QuoteGlob(strings.TrimSuffix(tag.Key(), "}")) + then
}

// patterns finds the names in use. Patterns register nowhere, so that takes a scan.
func (s *server) patterns(ctx context.Context, in patternsRequest) (patternList, error) {
	if len(in.Kinds) == 0 || slices.ContainsFunc(in.Kinds, func(kind string) bool { return !slices.Contains(patternKinds, kind) }) {
		return patternList{}, fault.New(fault.ErrInvalid, "the kinds of pattern are %s", strings.Join(patternKinds, ", "))
	}
	// One scan serves all the kinds: it matches their first letters.
	initials := ""
	for _, kind := range in.Kinds {
		initials += kind[:1]
	}
	glob := "#[" + initials + "]*" + strings.TrimPrefix(tagGlob(s.db.Space().Pattern("", ""), "*"), "#")
	type use struct{ kind, name string }
	found := map[use]map[string]bool{}
	complete, err := s.searchPatterns(ctx, glob, in.Thorough, func(key patternKey) bool {
		if u := (use{key.kind, key.name}); slices.Contains(in.Kinds, key.kind) {
			if found[u] == nil {
				found[u] = map[string]bool{}
			}
			if key.kind == "leaderboard" {
				found[u][key.subject] = true
			}
		}
		return len(found) < mostNames
	})
	out := patternList{Patterns: []patternUse{}, Complete: complete, Full: len(found) == mostNames}
	for u, periods := range found {
		newest := slices.Sorted(maps.Keys(periods))
		slices.Reverse(newest)
		out.Patterns = append(out.Patterns, patternUse{Kind: u.kind, Name: escape(u.name), Periods: newest})
	}
	slices.SortFunc(out.Patterns, func(a, b patternUse) int { return strings.Compare(a.Kind+" "+a.Name, b.Kind+" "+b.Name) })
	return out, err
}

// public returns the database as the pattern packages take it.
func (s *server) public() *relkey.DB { return (*relkey.DB)(s.db) }

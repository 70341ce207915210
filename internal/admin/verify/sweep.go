package verify

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// sweep finds, in one SCAN of each server, what no list leads to: rows outside ##rows,
// and the keys of unique, set and bitmap indexes.
func sweep(ctx context.Context, v *store.View, checkers []*checker) error {
	nodes, err := byNode(ctx, v, checkers)
	for i := 0; err == nil && i < len(nodes); i++ {
		node := v.Conn().PrimaryOf(nodes[i][0].keys.Space().Version())
		err = node.WholeScan(ctx, func() error { return sweepNode(ctx, v, nodes[i]) })
	}
	return err
}

// sweepNode scans the one server that has the checkers' keys. The script's keys route it there.
func sweepNode(ctx context.Context, v *store.View, checkers []*checker) error {
	s := newSweeper(v, checkers)
	page := &store.Inspection{}
	for cursor := "0"; ; {
		page.Reads = []store.Command{{"SCAN", cursor, "MATCH", s.glob(), "COUNT", count(v)}}
		if err := v.Upkeep().Look(ctx, checkers[0].table, []*store.Inspection{page}); err != nil {
			return err
		}
		questions := map[*checker][]*question{}
		for _, cell := range page.Seen[0].Cells[1:] {
			if c, q := s.question(cell.Text); q != nil {
				questions[c] = append(questions[c], q)
			}
		}
		for _, c := range checkers {
			if err := c.settle(ctx, questions[c]...); err != nil {
				return err
			}
		}
		cursor = page.Seen[0].First().Text
		if cursor == "0" {
			return nil
		}
	}
}

type sweeper struct {
	parser   *keys.Parser
	checkers map[*schema.Table]*checker
	first    *checker
	// stems are the prefixes of the tables' templates, in order.
	stems []string
}

func newSweeper(v *store.View, checkers []*checker) *sweeper {
	s := &sweeper{parser: v.Parser(), checkers: map[*schema.Table]*checker{}, first: checkers[0]}
	for _, c := range checkers {
		s.checkers[c.table] = c
		for _, claim := range c.keys.Claims() {
			s.stems = append(s.stems, claim.Pattern.Stem())
		}
	}
	slices.Sort(s.stems)
	s.stems = slices.Compact(s.stems)
	return s
}

// glob matches what all stems have in common. It ends on ASCII, because the
// embedded engine cannot match half a character.
func (s *sweeper) glob() string {
	first, last, n := s.stems[0], s.stems[len(s.stems)-1], 0
	for n < len(first) && first[n] == last[n] && first[n] < utf8.RuneSelf {
		n++
	}
	return keys.QuoteGlob(first[:n]) + "*"
}

// question returns what to ask about a key, if anything, and of whom.
func (s *sweeper) question(key string) (*checker, *question) {
	if match, owned := s.parser.Find(key); owned {
		if c := s.checkers[match.Table]; c != nil {
			return c, c.matched(key, match)
		}
		return nil, nil
	}
	if !s.first.Adopt || !slices.ContainsFunc(s.stems, func(stem string) bool { return strings.HasPrefix(key, stem) }) {
		return nil, nil
	}
	match, _ := s.parser.Near(key)
	return s.first, ask(func(seen []store.Reading) verdict {
		kind := seen[0].First().Text
		switch {
		case match.Claim == nil || s.checkers[match.Table] == nil || match.Values == nil || kind != match.Type():
			return s.first.foreign(Foreign{Key: key, Type: kind})
		case strings.Contains(strings.Join(match.Texts, ""), ":"):
			// It may as well be another structure under a longer name.
			return s.first.foreign(Foreign{key, kind, match.Pattern.String()})
		}
		return badName(key, match)
	}, store.Command{"TYPE", key})
}

// working matches the keys that a table has while it is worked on.
var working = regexp.MustCompile(`:##(steps|lease|log|locks|undo)$`)

func (c *checker) foreign(f Foreign) verdict {
	if c.Foreign != nil && !working.MatchString(f.Key) && f.Type != "none" && c.reported.add(f.Key) {
		c.Foreign(f)
	}
	return verdict{}
}

func badName(key string, s keys.Match) verdict {
	return found(newProblem(BadName, s.Table, s.Index, key,
		"template %s spells it %q; rename the key, or declare the column as text and write <NAME:raw> in the template",
		s.Pattern, s.Pattern.Key(s.Values)))
}

// matched checks a key that parses under one of the table's templates.
func (c *checker) matched(key string, s keys.Match) *question {
	switch {
	case s.Index != nil && !s.Index.Ready():
		return nil
	case s.Values == nil || s.Wide() || s.Pattern.Key(s.Values) != key:
	case s.Row && c.sound.has(c.view.Upkeep().Entries(c.table, c.table.Primary, s.Values)[0]):
		return askPlainly(func(seen []store.Reading) verdict {
			return then(c.expiring(key, s, seen[0]))
		}, store.Command{"PTTL", key})
	case s.Index != nil && s.Index.Kind == schema.Unique:
		return c.uniqueKey(key, s)
	}
	return c.doubtful(key, s)
}

// uniqueKey spares a unique key further questions if it still names the row that has led to it.
func (c *checker) uniqueKey(key string, s keys.Match) *question {
	return askPlainly(func(seen []store.Reading) verdict {
		holder := seen[0].First()
		if holder.Present && c.sound.has(store.Entry{Key: key, Member: holder.Text}) {
			return then(c.expiring(key, s, seen[1]))
		}
		return then(c.doubtful(key, s))
	}, store.Command{"GET", key}, store.Command{"PTTL", key})
}

// doubtful checks a key that is not known to be sound.
func (c *checker) doubtful(key string, s keys.Match) *question {
	reads := []store.Command{{"TYPE", key}, {"PTTL", key}}
	switch {
	case s.Row && s.Values != nil:
		reads = append(reads, c.view.Upkeep().Entries(c.table, c.table.Primary, s.Values)[0].Read())
	case s.Index != nil && s.Index.Traits().RedisType == "string":
		reads = append(reads, store.Command{"GET", key})
	case s.Index != nil && s.Index.Traits().RedisType == "set":
		reads = append(reads, store.Command{"SCARD", key})
	}
	return ask(func(seen []store.Reading) (v verdict) {
		kind := seen[0].First().Text
		switch {
		case kind == "none":
			return v
		case s.Row && s.Values == nil, s.Wide() && (s.Values == nil || kind != s.Type()):
			// If a row needs this key, the check of that row has said so.
			return c.foreign(Foreign{Key: key, Type: kind})
		case (s.Row || c.Adopt && !s.IsChunk()) && s.Values != nil && s.Pattern.Key(s.Values) != key:
			return badName(key, s)
		case s.Row && !seen[2].First().Present:
			v = then(c.unlistedRow(key, s))
		case s.Index != nil && s.Index.IsMirror() && s.Index.NamedColumns() != nil && s.Values != nil:
			v = then(c.mirror(s.Index, key, schema.Pick(s.Values, s.Index.NamedColumns())))
		case s.Index != nil && s.Index.Traits().Chunked:
			v = then(c.bitmapKey(key, s))
		case s.Index != nil && s.Index.Traits().PerValue:
			v = then(c.indexKey(key, s, seen[2]))
		}
		v.next = append(v.next, c.expiring(key, s, seen[1]))
		return v
	}, reads...)
}

// unlistedRow checks a row that only the SCAN has found, once for all its keys.
func (c *checker) unlistedRow(key string, s keys.Match) *question {
	if !c.unlisted.add(c.keys.ID(s.Values)) {
		return nil
	}
	return ask(func(seen []store.Reading) verdict {
		specimen, kind := c.examine(s.Values, seen[1:]), seen[0].First().Text
		switch {
		case specimen.Row == nil && s.Wide():
			return c.foreign(Foreign{Key: key, Type: kind})
		case specimen.Row == nil && !specimen.Opaque && kind != "none":
			return found(newProblem(BadValue, c.table, nil, key, "the hash has none of the table's columns"))
		}
		return then(c.row(s.Values, nil))
	}, append([]store.Command{{"TYPE", key}}, c.reads(s.Values)...)...)
}

// indexKey checks the members of a key of a unique or set index, given its value or size.
func (c *checker) indexKey(key string, s keys.Match, content store.Reading) *question {
	var tuple schema.Row
	if s.Values != nil {
		tuple = s.Index.Tuple(s.Values)
	}
	each := func(member string) *question {
		if c.Adopt && c.table.Layout == schema.Link && c.locate(s.Index, tuple, member) == nil {
			return ask(func([]store.Reading) verdict {
				return found(newProblem(BadValue, c.table, s.Index, key, "the columns cannot hold %.200q", member))
			})
		}
		return c.held(s.Index, key, tuple, member)
	}
	switch size, _ := strconv.Atoi(content.First().Text); {
	case content.WrongType:
		return c.held(s.Index, key, tuple, "")
	case s.Type() == "string":
		return each(content.First().Text)
	default:
		return c.members("SSCAN", key, "0", size, each)
	}
}

// expiring reports a Redis TTL, if PTTL has shown one. A row's may be meant, so that one is left to its owner.
func (c *checker) expiring(key string, s keys.Match, ttl store.Reading) *question {
	if strings.HasPrefix(ttl.First().Text, "-") || s.Row && c.table.Def.Options.RedisExpiry {
		return nil
	}
	return ask(func([]store.Reading) verdict {
		if s.Row {
			return found(newProblem(Expiring, c.table, nil, key,
				"its Redis TTL would leave the row's index entries behind; "+
					"adopt the table with ttl=rows or a duration, which keeps it up in a row of one key, or PERSIST it"))
		}
		return found(newProblem(Expiring, c.table, s.Index, key, "it has a Redis TTL"), store.Command{"PERSIST", key})
	})
}

package web

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/leaderboard"
)

type boardRequest struct {
	Name string `json:"name"`
	// Period is the label in the board's keys, or empty for all time.
	Period string `json:"period"`
	// LowestFirst counts only for a board whose order is not stored.
	LowestFirst bool   `json:"lowestFirst"`
	Cursor      string `json:"cursor"`
	// Member, if set, asks for the entries around it in place of a page.
	Member string `json:"member"`
}

type boardPage struct {
	pageInfo
	Ties string `json:"ties"`
	// Order is "highest" or "lowest" for what comes first, or empty if that is not stored.
	Order   string       `json:"order"`
	Members int64        `json:"members"`
	Entries []boardEntry `json:"entries"`
}

type boardEntry struct {
	Rank   int64  `json:"rank"`
	Member *cell  `json:"member"`
	Score  string `json:"score"`
}

func (s *server) leaderboard(ctx context.Context, in boardRequest) (boardPage, error) {
	board, out, err := s.openBoard(ctx, in)
	if err != nil {
		return boardPage{}, err
	}
	if out.Members, err = board.Count(ctx); err != nil {
		return out, err
	}
	offset, err := offsetOf(in.Cursor)
	if err != nil {
		return out, err
	}
	var entries []leaderboard.Entry
	if in.Member != "" {
		entries, err = board.Around(ctx, in.Member, usualPage/10)
	} else {
		out.pageInfo = pageInfoAt(offset, usualPage, out.Members)
		entries, err = board.Page(ctx, int(offset), usualPage)
	}
	for _, e := range entries {
		out.Entries = append(out.Entries, boardEntry{Rank: e.Rank, Member: s.values.text(e.Member, inGrid), Score: strconv.FormatFloat(e.Score, 'f', -1, 64)})
	}
	return out, err
}

// openBoard works out a board's options from its keys, and starts its page.
func (s *server) openBoard(ctx context.Context, in boardRequest) (*leaderboard.Board, boardPage, error) {
	page := boardPage{Entries: []boardEntry{}}
	name, err := unescape(in.Name)
	if err != nil {
		return nil, page, err
	}
	opts, tag, at := leaderboard.Options{LowestFirst: in.LowestFirst}, s.db.Space().Pattern("leaderboard", name), time.Now()
	if in.Period != "" {
		if opts.Period, at, err = parsePeriod(in.Period); err != nil {
			return nil, page, err
		}
		_, offset := at.Zone()
		opts.Location, tag = time.FixedZone("", offset), s.db.Space().Pattern("leaderboard", name, in.Period)
	}
	c := s.db.Conn()
	replies, err := c.ReadMany(ctx, c.B().Exists().Key(tag.Key("scores")).Build(),
		c.B().Exists().Key(tag.Key("stamps")).Build(), c.B().Get().Key(tag.Key("options")).Build())
	if err != nil {
		return nil, page, err
	}
	for i, ties := range []leaderboard.Ties{leaderboard.Dense, leaderboard.Earliest} {
		if exists, _ := replies[i].AsBool(); exists {
			opts.Ties = ties
		}
	}
	if stored, err := replies[2].ToString(); err == nil {
		order, offset, _ := strings.Cut(stored, ", Location UTC")
		opts.LowestFirst, page.Order = false, "highest"
		if order == "LowestFirst true" {
			opts.LowestFirst, page.Order = true, "lowest"
		}
		if zoned, err := time.Parse("-07:00", offset); err == nil {
			_, seconds := zoned.Zone()
			opts.Location = time.FixedZone("", seconds)
			at = time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, opts.Location)
		}
	}
	page.Ties = [...]string{"shared", "dense", "earliest"}[opts.Ties]
	board, err := leaderboard.New(s.public(), name, opts)
	if err != nil {
		return nil, page, err
	}
	return board.At(at), page, nil
}

var periodLayouts = map[string]pattern.Period{
	"2006-01-02T1504Z0700": pattern.Minute, "2006-01-02T15Z0700": pattern.Hour,
	time.DateOnly: pattern.Day, "2006-01": pattern.Month, "2006": pattern.Year,
}

// parsePeriod returns the period that a label in a key names, and a time within it.
func parsePeriod(label string) (pattern.Period, time.Time, error) {
	for layout, period := range periodLayouts {
		if at, err := time.Parse(layout, label); err == nil && at.Format(layout) == label {
			return period, at, nil
		}
	}
	var year, week int
	if _, err := fmt.Sscanf(label, "%4d-W%2d", &year, &week); err == nil {
		// The fourth of January is always in week 1.
		at := time.Date(year, time.January, 4+7*(week-1), 0, 0, 0, 0, time.UTC)
		if y, w := at.ISOWeek(); y == year && w == week {
			return pattern.Week, at, nil
		}
	}
	return 0, time.Time{}, fault.New(fault.ErrInvalid, "%q is not a period, such as 2026-12 or 2026-W52", label)
}

package web

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

const (
	// listedBitmaps is how many days, or subjects of flags, are on a page.
	listedBitmaps = 366
	// pictureBytes is how much of one bitmap is drawn.
	pictureBytes = 512
	// countsPerTrip bounds how long one pipeline keeps the server from others.
	countsPerTrip = 256
	// chunkIDs is the number of ids in one key of the pattern.
	chunkIDs      = 524_000
	secondsPerDay = 24 * 60 * 60
)

type activityRequest struct {
	// Kind is "activity" or "flags".
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Thorough bool   `json:"thorough"`
	Cursor   string `json:"cursor"`
}

// activityReport has a page of bitmaps, and figures of all. The pages of days go back in
// time, and take in those on which nobody was active.
type activityReport struct {
	pageInfo
	Bitmaps []*bitmap `json:"bitmaps"`
	// Used counts the bitmaps that have a key, and Sum their bits.
	Used int   `json:"used"`
	Sum  int64 `json:"sum"`
	// Highest has the most bits, and Latest the last label. Both are nil if none is used.
	Highest  *bitmap `json:"highest"`
	Latest   *bitmap `json:"latest"`
	Complete bool    `json:"complete"`
}

type bitmap struct {
	// Label is a day, or the subject of a flag.
	Label string `json:"label"`
	Count int64  `json:"count"`
	// Keys are as escape writes them.
	Keys []string `json:"keys"`
	// Start is the bits of the first ids, in hexadecimal.
	Start string `json:"start"`
}

// activity counts bits key by key. The pattern's own counting writes a scratch key.
func (s *server) activity(ctx context.Context, in activityRequest) (activityReport, error) {
	name, err := unescape(in.Name)
	if err != nil {
		return activityReport{}, err
	} else if in.Kind != "activity" && in.Kind != "flags" {
		return activityReport{}, fault.New(fault.ErrInvalid, "%q is neither activity nor flags", in.Kind)
	}
	// A scan may name a key twice.
	chunks := map[patternKey]bool{}
	complete, err := s.searchPatterns(ctx, tagGlob(s.db.Space().Pattern(in.Kind, name), ":*}:*"), in.Thorough, func(key patternKey) bool {
		chunks[key] = true
		return int64(len(chunks)) < s.limits.folded || in.Thorough
	})
	bitmaps := map[string]*bitmap{}
	for batch := range slices.Chunk(slices.Collect(maps.Keys(chunks)), countsPerTrip) {
		if err == nil {
			err = s.addChunks(ctx, bitmaps, batch)
		}
	}
	out := activityReport{Bitmaps: []*bitmap{}, Used: len(bitmaps), Complete: complete}
	if err != nil || len(bitmaps) == 0 {
		return out, err
	}
	used := slices.SortedFunc(maps.Values(bitmaps), func(a, b *bitmap) int { return cmp.Compare(a.Label, b.Label) })
	for _, b := range used {
		out.Sum += b.Count
	}
	out.Highest, out.Latest = slices.MaxFunc(used, func(a, b *bitmap) int { return cmp.Compare(a.Count, b.Count) }), used[len(used)-1]
	first, firstErr := time.Parse(time.DateOnly, used[0].Label)
	last, lastErr := time.Parse(time.DateOnly, out.Latest.Label)
	if in.Kind == "activity" && firstErr == nil && lastErr == nil {
		out.Bitmaps, out.pageInfo, err = pageOfDays(bitmaps, first, last, in.Cursor)
	} else {
		out.Bitmaps, out.pageInfo, err = pageOf(used, in.Cursor, listedBitmaps)
	}
	return out, err
}

func pageOfDays(bitmaps map[string]*bitmap, first, last time.Time, cursor string) ([]*bitmap, pageInfo, error) {
	offset, err := offsetOf(cursor)
	page, t := []*bitmap{}, pageInfoAt(offset, listedBitmaps, (last.Unix()-first.Unix())/secondsPerDay+1)
	for back := t.To - 1; back >= offset; back-- {
		label := last.AddDate(0, 0, -int(back)).Format(time.DateOnly)
		page = append(page, cmp.Or(bitmaps[label], &bitmap{Label: label, Keys: []string{}}))
	}
	return page, t, err
}

func (s *server) addChunks(ctx context.Context, bitmaps map[string]*bitmap, chunks []patternKey) error {
	c := s.db.Conn()
	var cmds []rueidis.Completed
	var owners []*bitmap
	for _, chunk := range chunks {
		b := cmp.Or(bitmaps[chunk.part], &bitmap{Label: escape(chunk.part)})
		bitmaps[chunk.part], b.Keys = b, append(b.Keys, escape(chunk.key))
		cmds, owners = append(cmds, c.B().Bitcount().Key(chunk.key).Build()), append(owners, b)
		if chunk.subject == "0" {
			cmds, owners = append(cmds, c.B().Getrange().Key(chunk.key).Start(0).End(pictureBytes-1).Build()), append(owners, b)
		}
	}
	replies, err := c.ReadMany(ctx, cmds...)
	for i := 0; err == nil && i < len(replies); i++ {
		if replies[i].IsInt64() {
			n, _ := replies[i].AsInt64()
			owners[i].Count += n
		} else {
			start, _ := replies[i].AsBytes()
			owners[i].Start = hex.EncodeToString(start)
		}
	}
	return err
}

type idsRequest struct {
	// Keys are those of one bitmap.
	Keys   []string `json:"keys"`
	Cursor string   `json:"cursor"`
}

type idsPage struct {
	pageInfo
	IDs []int64 `json:"ids"`
}

// ids lists the ids in a bitmap, in order.
func (s *server) ids(ctx context.Context, in idsRequest) (idsPage, error) {
	at, err := cursorStackOf[int64](in.Cursor)
	if err != nil {
		return idsPage{}, err
	}
	byFirstID := map[int64]string{}
	for _, escaped := range in.Keys {
		name, _ := unescape(escaped)
		key, _ := parsePatternKey(name)
		chunk, err := strconv.ParseUint(key.subject, 10, 32)
		if err != nil {
			return idsPage{}, fault.New(fault.ErrInvalid, "%s is no chunk of a bitmap", escaped)
		}
		byFirstID[int64(chunk)*chunkIDs] = name
	}
	c, from, ids := s.db.Conn(), at.here().Place, []int64{}
	for _, first := range slices.Sorted(maps.Keys(byFirstID)) {
		if first+chunkIDs <= from || len(ids) > listedBits {
			continue
		}
		reply, err := c.Read(ctx, c.B().Getrange().Key(byFirstID[first]).Start(0).End(chunkIDs/8-1).Build())
		if err != nil {
			return idsPage{}, err
		}
		data, _ := reply.ToString()
		ids = appendBits(ids, data, first, from)
	}
	var next *int64
	if len(ids) > listedBits {
		ids, next = ids[:listedBits], &ids[listedBits]
	}
	return idsPage{at.pageInfo(len(ids), next, 0), ids}, nil
}

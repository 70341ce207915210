package web

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

const (
	// mostBitmaps is how many days, or subjects of flags, are counted.
	mostBitmaps = 366
	// pictureBytes is how much of one bitmap is drawn.
	pictureBytes = 512
	// countsPerTrip bounds how long one pipeline keeps the server from others.
	countsPerTrip = 256
)

type activityRequest struct {
	// Kind is "activity" or "flags".
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Thorough bool   `json:"thorough"`
}

type activityReport struct {
	// Bitmaps are the last ones in the order of their labels.
	Bitmaps []bitmap `json:"bitmaps"`
	// Total counts the labels that were found.
	Total    int  `json:"total"`
	Complete bool `json:"complete"`
}

type bitmap struct {
	// Label is a day, or the subject of a flag.
	Label string `json:"label"`
	Count int64  `json:"count"`
	Keys  int    `json:"keys"`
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
	chunks := map[string]map[patternKey]bool{}
	complete, err := s.searchPatterns(ctx, tagGlob(s.db.Space().Pattern(in.Kind, name), ":*}:*"), in.Thorough, func(key patternKey) bool {
		if chunks[key.part] == nil {
			chunks[key.part] = map[patternKey]bool{}
		}
		chunks[key.part][key] = true
		return true
	})
	out := activityReport{Bitmaps: []bitmap{}, Total: len(chunks), Complete: complete}
	labels := slices.Sorted(maps.Keys(chunks))
	for _, label := range labels[max(0, len(labels)-mostBitmaps):] {
		if err != nil {
			break
		}
		b := bitmap{Label: escape(label), Keys: len(chunks[label])}
		for batch := range slices.Chunk(slices.Collect(maps.Keys(chunks[label])), countsPerTrip) {
			err = cmp.Or(err, s.addChunks(ctx, &b, batch))
		}
		out.Bitmaps = append(out.Bitmaps, b)
	}
	return out, err
}

func (s *server) addChunks(ctx context.Context, b *bitmap, chunks []patternKey) error {
	c := s.db.Conn()
	var cmds []rueidis.Completed
	for _, chunk := range chunks {
		if cmds = append(cmds, c.B().Bitcount().Key(chunk.key).Build()); chunk.subject == "0" {
			cmds = append(cmds, c.B().Getrange().Key(chunk.key).Start(0).End(pictureBytes-1).Build())
		}
	}
	replies, err := c.ReadMany(ctx, cmds...)
	for i := 0; err == nil && i < len(replies); i++ {
		if replies[i].IsInt64() {
			n, _ := replies[i].AsInt64()
			b.Count += n
		} else {
			start, _ := replies[i].AsBytes()
			b.Start = hex.EncodeToString(start)
		}
	}
	return err
}

package activity

import (
	"context"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
)

// What set.lua replies in place of a bit.
const (
	pastKeep = -1
	newChunk = -2
)

// highestKey holds the number of the highest chunk in use. Calls about all ids go
// that far, so a handle with a lower MaxID misses nothing.
func (b bitmaps) highestKey() string { return b.h.SharedKey("highest") }

// set runs set.lua for id through send, which is given the script's argument after
// the offset. deadline returns that of the chunk to which send last wrote.
func (b bitmaps) set(
	ctx context.Context, id int64, send func(lastOffset string) (int64, error), deadline func() string,
) (int64, error) {
	// A growing string doubles its allocation, so a chunk gets its full size at once;
	// but not the first, which is all that a small site ever uses.
	if id < chunkIDs {
		return send("0")
	}
	reply, err := send("")
	if reply != newChunk {
		return reply, err
	}
	_, err = b.h.Run(ctx, raiseScript, []string{b.highestKey()}, base.Int(id/chunkIDs), deadline())
	if err != nil {
		return 0, err
	}
	return send(base.Int(chunkIDs - 1))
}

// countChunks returns how many chunks, from the first, a call about all ids must visit.
func (b bitmaps) countChunks(ctx context.Context) (int64, error) {
	reply, err := b.h.Read(ctx, b.h.Conn.B().Get().Key(b.highestKey()).Build())
	var highest int64
	if err == nil && !reply.IsNil() {
		highest, err = b.h.Integer(reply, nil)
	}
	if highest > highestMaxID/chunkIDs {
		return 0, b.h.Errorf(fault.ErrDamaged, "%s holds %d, which is no chunk", b.highestKey(), highest)
	}
	return max(highest, b.maxID/chunkIDs) + 1, err
}

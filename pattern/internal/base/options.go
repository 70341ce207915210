package base

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

// otherOptions starts the error with which options.lua turns a call away.
const otherOptions = "OTHEROPTIONS "

// StoredOptions are the options that decide what a pattern's data means. The first
// write stores them in the Cluster slot of that data. Every call compares them with
// its own in the same round trip, so a handle remembers nothing that could go stale.
// The zero StoredOptions stands for none.
type StoredOptions struct {
	Key string
	// Text names the options and their values, as an error shows them.
	Text string
}

// AddTo appends the options to the keys and arguments of a script that includes options.lua.
func (o StoredOptions) AddTo(keys, args []string) ([]string, []string) {
	if o.Text != "" {
		keys = append(slices.Clip(keys), o.Key)
	}
	return keys, append(slices.Clip(args), o.Text)
}

// Shared returns a tag for keys that the subjects of a namespace share, which a script
// can use together with the given tag. On Cluster, each slot has its own.
func (h *Handle) Shared(kind string, with keys.Tag) keys.Tag {
	if h.Conn.Cluster() {
		return h.space.Beside(kind, with)
	}
	return h.space.Pattern(kind, "")
}

// SharedOptions returns options that all the subjects of the name share, for a script
// that works on the given tag. The parts tell several such options apart.
func (h *Handle) SharedOptions(text string, with keys.Tag, parts ...string) StoredOptions {
	if text == "" {
		return StoredOptions{}
	}
	key := h.Shared("options", with).Key(append([]string{h.kind, h.name}, parts...)...)
	return StoredOptions{Key: key, Text: text}
}

// SharedKey returns the key of something that holds for the whole name, and that no
// script needs together with a subject's keys.
func (h *Handle) SharedKey(part string) string {
	return h.space.Pattern("options", h.name).Key(h.kind, part)
}

// ReadUnder is ReadMany for data that was stored under the given options.
func (h *Handle) ReadUnder(
	ctx context.Context, options StoredOptions, cmds ...rueidis.Completed,
) ([]rueidis.RedisMessage, error) {
	replies, err := h.ReadMany(ctx, append(cmds, h.Conn.B().Get().Key(options.Key).Build()))
	if err != nil {
		return nil, err
	}
	stored, found, err := h.Text(replies[len(cmds)], nil)
	if found && stored != options.Text {
		return nil, h.mismatch(stored, options)
	}
	return replies[:len(cmds)], err
}

// scriptError is Wrap for the error of a script, which may be the refusal of options.lua.
func (h *Handle) scriptError(err error) error {
	if err == nil {
		return nil
	}
	reply, _ := conn.Reply(err)
	_, details, refused := strings.Cut(reply, otherOptions)
	if !refused {
		return h.Wrap(err)
	}
	stored, rest, _ := strings.Cut(details, "|")
	own, key, _ := strings.Cut(rest, "|")
	return h.mismatch(stored, StoredOptions{Key: key, Text: own})
}

func (h *Handle) mismatch(stored string, own StoredOptions) error {
	return h.Errorf(fault.ErrSchema, "its data was stored with %s, not with %s; use those options or another name, "+
		"or delete the key %s once none of that data is left", stored, own.Text, own.Key)
}

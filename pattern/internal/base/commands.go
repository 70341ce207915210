package base

import (
	"context"
	"iter"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

// Read sends a command that changes nothing. A nil reply is not an error.
func (h *Handle) Read(ctx context.Context, cmd rueidis.Completed) (rueidis.RedisMessage, error) {
	reply, err := h.Conn.Read(ctx, cmd)
	return reply, h.Wrap(err)
}

// ReadMany is Read for a pipeline.
func (h *Handle) ReadMany(ctx context.Context, cmds []rueidis.Completed) ([]rueidis.RedisMessage, error) {
	replies, err := h.Conn.ReadMany(ctx, cmds...)
	return replies, h.Wrap(err)
}

// ReadInt is Read for a command that replies with an integer.
func (h *Handle) ReadInt(ctx context.Context, cmd rueidis.Completed) (int64, error) {
	return h.Integer(h.Read(ctx, cmd))
}

// ReadStrings is Read for a command that replies with strings.
func (h *Handle) ReadStrings(ctx context.Context, cmd rueidis.Completed) ([]string, error) {
	return h.Strings(h.Read(ctx, cmd))
}

// Write sends a command that may change something. A nil reply is not an error.
func (h *Handle) Write(ctx context.Context, cmd rueidis.Completed) (rueidis.RedisMessage, error) {
	if err := h.CheckWrite(ctx); err != nil {
		return rueidis.RedisMessage{}, err
	}
	reply, err := h.Conn.Write(ctx, cmd)
	return reply, h.Wrap(err)
}

// WriteMany is Write for a pipeline whose replies do not matter.
func (h *Handle) WriteMany(ctx context.Context, cmds []rueidis.Completed) error {
	if err := h.CheckWrite(ctx); err != nil {
		return err
	}
	_, err := h.Conn.WriteMany(ctx, cmds...)
	return h.Wrap(err)
}

// Changed is Write for a command that replies with the number of its changes.
func (h *Handle) Changed(ctx context.Context, cmd rueidis.Completed) (bool, error) {
	n, err := h.Integer(h.Write(ctx, cmd))
	return n > 0, err
}

// Unlink removes keys that share a tag.
func (h *Handle) Unlink(ctx context.Context, keys ...string) error {
	_, err := h.Write(ctx, h.Conn.B().Unlink().Key(keys...).Build())
	return err
}

// Integer reads the result of a call as an integer, or as the digits of one.
func (h *Handle) Integer(reply rueidis.RedisMessage, err error) (int64, error) {
	return convert(h, reply, err, (*rueidis.RedisMessage).AsInt64)
}

// Integers reads the result of a call as an array of integers.
func (h *Handle) Integers(reply rueidis.RedisMessage, err error) ([]int64, error) {
	return convert(h, reply, err, (*rueidis.RedisMessage).AsIntSlice)
}

// Strings reads the result of a call as an array of strings, where nil is "".
func (h *Handle) Strings(reply rueidis.RedisMessage, err error) ([]string, error) {
	return convert(h, reply, err, (*rueidis.RedisMessage).AsStrSlice)
}

// Text reads the result of a call as a string, or as nil.
func (h *Handle) Text(reply rueidis.RedisMessage, err error) (text string, found bool, _ error) {
	if err != nil || reply.IsNil() {
		return "", false, err
	}
	text, err = convert(h, reply, nil, (*rueidis.RedisMessage).ToString)
	return text, err == nil, err
}

func convert[T any](h *Handle, reply rueidis.RedisMessage, err error, as func(*rueidis.RedisMessage) (T, error)) (T, error) {
	var zero T
	if err != nil {
		return zero, err
	}
	v, err := as(&reply)
	if err != nil {
		return zero, h.Errorf(fault.ErrDamaged, "a key holds something unexpected: %v", err)
	}
	return v, nil
}

// Walk turns a function that yields pages into a sequence of their items. An error
// is the last element. pages must return once its yield has returned false.
func Walk[T any](pages func(yield func([]T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		wanted := true
		err := pages(func(page []T) bool {
			for i := 0; wanted && i < len(page); i++ {
				wanted = yield(page[i], nil)
			}
			return wanted
		})
		if err != nil && wanted {
			var zero T
			yield(zero, err)
		}
	}
}

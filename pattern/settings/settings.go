// Package settings keeps a struct per subject in a hash, one field to each of
// its fields: a user's preferences, a tenant's configuration, feature switches.
//
// Fields are read and written on their own, so changing one never undoes a
// concurrent change of another. A field that was never set has its default.
// Stored fields that the struct lacks are left alone, also inside a nested struct,
// so programs with an older and a newer struct can share the settings. For that,
// setting a field that holds a struct takes a second round trip.
package settings

import (
	"context"
	"embed"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

//go:embed lua/*.lua
var lua embed.FS

var writeScript = base.Script(lua, "write")

// Options configures Settings.
type Options[T any] struct {
	// Defaults supplies each field that is not stored.
	Defaults T
	// TTL removes a subject's settings this long after they were last set. Zero
	// keeps them.
	TTL time.Duration
}

// Settings is a family of structs, one per subject.
//
// Each exported field of T is stored under its name, or under the name in its
// json tag; the tag "-" leaves it out. A nested or embedded struct is one field.
type Settings[T any] struct {
	h      *base.Handle
	layout layout
	ttl    time.Duration
}

// New returns the settings called name. T must be a struct.
func New[T any](db *relkey.DB, name string, opts Options[T]) (*Settings[T], error) {
	fields, err := newLayout(reflect.ValueOf(&opts.Defaults).Elem())
	h, err := base.New(db, "settings", name, err, check.NotNegative("TTL", opts.TTL))
	if err != nil {
		return nil, err
	}
	return &Settings[T]{h: h, layout: fields, ttl: opts.TTL}, nil
}

// Get returns the subject's settings, with defaults for what is not stored.
func (s *Settings[T]) Get(ctx context.Context, subject string) (_ T, err error) {
	ctx, call := s.h.Begin(ctx, "Get")
	defer call.End(&err)
	value, _, err := s.load(ctx, subject)
	return value, err
}

// Set stores every field of value. To change only some, use Update or a Field.
func (s *Settings[T]) Set(ctx context.Context, subject string, value T) (err error) {
	ctx, call := s.h.Begin(ctx, "Set")
	defer call.End(&err)
	texts, err := s.layout.encode(reflect.ValueOf(&value).Elem())
	if err != nil {
		return s.h.Wrap(err)
	}
	return s.set(ctx, subject, s.layout, texts)
}

// set stores the texts of some fields. Those that hold a struct are read first.
func (s *Settings[T]) set(ctx context.Context, subject string, fields layout, texts []string) error {
	nested := slices.DeleteFunc(slices.Clone(fields), func(f slot) bool { return f.nested == nil })
	return s.retry(ctx, func() (written bool, err error) {
		var stored map[string]string
		if len(nested) > 0 {
			stored, err = s.read(ctx, subject, nested.names()...)
			if err != nil {
				return false, err
			}
		}
		pairs, err := fields.pairs(stored, nil, texts)
		if err != nil {
			return false, s.h.Wrap(err)
		}
		return s.write(ctx, subject, nested.expectations(stored), pairs)
	})
}

// retry repeats try, after a pause, for as long as another writer gets in its way.
func (s *Settings[T]) retry(ctx context.Context, try func() (done bool, err error)) error {
	for attempt := 1; ; attempt++ {
		if done, err := try(); done || err != nil {
			return err
		}
		if err := wait.Sleep(ctx, wait.Backoff(attempt, time.Millisecond, 50*time.Millisecond)); err != nil {
			return s.h.Wrap(err)
		}
	}
}

// Update reads the settings, calls change, stores the fields that it changed and
// returns the result. If another writer gets in between, Update starts again
// until ctx ends, so change may run more than once. An error from change stores
// nothing and is returned as it is. An attempt takes two round trips.
func (s *Settings[T]) Update(ctx context.Context, subject string, change func(*T) error) (_ T, err error) {
	ctx, call := s.h.Begin(ctx, "Update")
	defer call.End(&err)
	var result T
	if err := s.h.Check(check.That(change != nil, "change must not be nil")); err != nil {
		return result, err
	}
	err = s.retry(ctx, func() (done bool, err error) {
		value, stored, err := s.load(ctx, subject)
		if err != nil {
			return false, err
		}
		pairs, err := s.changes(&value, stored, change)
		if err != nil {
			return false, err
		}
		done = len(pairs) == 0
		if !done {
			done, err = s.write(ctx, subject, s.layout.expectations(stored), pairs)
		}
		if done {
			result = value
		}
		return done, err
	})
	return result, err
}

// Clear deletes the subject's settings, which puts every default back.
func (s *Settings[T]) Clear(ctx context.Context, subject string) (err error) {
	ctx, call := s.h.Begin(ctx, "Clear")
	defer call.End(&err)
	key, err := s.key(subject)
	if err != nil {
		return err
	}
	return s.h.Unlink(ctx, key)
}

func (s *Settings[T]) key(subject string) (string, error) {
	return s.h.Tag(subject).Key(), s.h.Check(check.NotEmpty("subject", subject))
}

// read returns those of the named fields that are stored.
func (s *Settings[T]) read(ctx context.Context, subject string, names ...string) (map[string]string, error) {
	key, err := s.key(subject)
	if err != nil {
		return nil, err
	}
	reply, err := s.h.Read(ctx, s.h.Conn.B().Hmget().Key(key).Field(names...).Build())
	if err != nil {
		return nil, err
	}
	values, err := reply.ToArray()
	stored := map[string]string{}
	for i := 0; err == nil && i < len(values); i++ {
		if !values[i].IsNil() {
			stored[names[i]], err = values[i].ToString()
		}
	}
	return stored, s.h.Wrap(err)
}

func (s *Settings[T]) load(ctx context.Context, subject string) (T, map[string]string, error) {
	var value, zero T
	stored, err := s.read(ctx, subject, s.layout.names()...)
	if err != nil {
		return zero, nil, err
	}
	for _, f := range s.layout {
		if err := f.decode(stored, reflect.ValueOf(&value).Elem().Field(f.index)); err != nil {
			return zero, nil, s.h.Wrap(err)
		}
	}
	return value, stored, nil
}

// changes applies change, and returns the names and texts of what it changed.
func (s *Settings[T]) changes(value *T, stored map[string]string, change func(*T) error) ([]string, error) {
	before, err := s.layout.encode(reflect.ValueOf(value).Elem())
	if err != nil {
		return nil, s.h.Wrap(err)
	}
	if err := change(value); err != nil {
		return nil, err
	}
	after, err := s.layout.encode(reflect.ValueOf(value).Elem())
	if err != nil {
		return nil, s.h.Wrap(err)
	}
	pairs, err := s.layout.pairs(stored, before, after)
	return pairs, s.h.Wrap(err)
}

// write stores pairs of names and texts, if the hash is as expected.
func (s *Settings[T]) write(ctx context.Context, subject string, expected, pairs []string) (bool, error) {
	key, err := s.key(subject)
	if err := s.h.CheckStore(ctx, err); err != nil {
		return false, err
	}
	args := append([]string{base.Millis(s.ttl), strconv.Itoa(len(expected))}, expected...)
	written, err := s.h.RunInt(ctx, writeScript, []string{key}, append(args, pairs...)...)
	return written == 1, err
}

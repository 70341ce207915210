package settings

import (
	"context"
	"reflect"

	"github.com/relkey/relkey/internal/base/fault"
)

// Field is one field, of type V, of the settings T.
type Field[T, V any] struct {
	settings *Settings[T]
	slot     slot
}

// FieldOf returns the field whose address pick returns:
//
//	theme, err := settings.FieldOf(prefs, func(p *Prefs) *string { return &p.Theme })
func FieldOf[T, V any](s *Settings[T], pick func(*T) *V) (*Field[T, V], error) {
	if s == nil || pick == nil {
		return nil, fault.New(fault.ErrInvalid, "settings: FieldOf needs settings and a pick function")
	}
	var probe T
	picked := pick(&probe)
	for _, f := range s.layout {
		if address, ok := reflect.TypeAssert[*V](reflect.ValueOf(&probe).Elem().Field(f.index).Addr()); ok && address == picked {
			return &Field[T, V]{settings: s, slot: f}, nil
		}
	}
	return nil, s.h.Errorf(fault.ErrInvalid, "pick must return the address of a stored top-level field of %T", probe)
}

// Get returns the field's value, or its default if it is not stored.
func (f *Field[T, V]) Get(ctx context.Context, subject string) (_ V, err error) {
	ctx, call := f.settings.h.Begin(ctx, "Get")
	defer call.End(&err)
	var value, zero V
	stored, err := f.settings.read(ctx, subject, f.slot.name)
	if err != nil {
		return zero, err
	}
	if err := f.slot.decode(stored, reflect.ValueOf(&value).Elem()); err != nil {
		return zero, f.settings.h.Wrap(err)
	}
	return value, nil
}

// Set stores this field and touches no other.
func (f *Field[T, V]) Set(ctx context.Context, subject string, value V) (err error) {
	ctx, call := f.settings.h.Begin(ctx, "Set")
	defer call.End(&err)
	text, err := f.slot.encode(reflect.ValueOf(&value).Elem())
	if err != nil {
		return f.settings.h.Wrap(err)
	}
	return f.settings.set(ctx, subject, layout{f.slot}, []string{text})
}

// Reset deletes the stored value, so that the field follows its default again.
func (f *Field[T, V]) Reset(ctx context.Context, subject string) (err error) {
	ctx, call := f.settings.h.Begin(ctx, "Reset")
	defer call.End(&err)
	key, err := f.settings.key(subject)
	if err != nil {
		return err
	}
	h := f.settings.h
	_, err = h.Write(ctx, h.Conn.B().Hdel().Key(key).Field(f.slot.name).Build())
	return err
}

package settings_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/settings"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type prefs struct {
	Theme  string `json:"theme,omitempty"`
	Visits int64
	Mail   *bool
	Tags   map[string]int
	Cached int `json:"-"`
}

func open(db *relkey.DB) *settings.Settings[prefs] {
	defaults := prefs{Theme: "light", Tags: map[string]int{"new": 1}}
	return pt.Must(settings.New(db, "prefs", settings.Options[prefs]{Defaults: defaults, TTL: time.Hour}))
}

func TestFieldsAndDefaults(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, s := t.Context(), open(db)
		theme := pt.Must(settings.FieldOf(s, func(p *prefs) *string { return &p.Theme }))
		pt.Must(s.Get(ctx, "ann")).Tags["mine"] = 2
		pt.Equal(t, pt.Must(s.Get(ctx, "ann")), prefs{Theme: "light", Tags: map[string]int{"new": 1}})

		want := prefs{Visits: math.MaxInt64, Mail: new(false)}
		pt.OK(t, s.Set(ctx, "ann", want))
		pt.Equal(t, pt.Must(s.Get(ctx, "ann")), want)
		pt.OneTrip(t, func(ctx context.Context) { pt.OK(t, theme.Set(ctx, "ann", "dark\xff")) })
		pt.Equal(t, pt.Must(theme.Get(ctx, "ann")), "dark\xff")
		stored := pt.Do(t, db, "HGETALL", pt.Keys(t, db)[0])
		pt.Equal(t, pt.Must(stored.AsStrMap()),
			map[string]string{"theme": "dark\xff", "Visits": "9223372036854775807", "Mail": "false", "Tags": "null"})
		pt.OK(t, theme.Reset(ctx, "ann"))
		want.Theme = "light"
		pt.Equal(t, pt.Must(s.Get(ctx, "ann")), want)
	})
}

func TestNoUpdateOverwritesAnother(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, s := t.Context(), open(db)
		theme := pt.Must(settings.FieldOf(s, func(p *prefs) *string { return &p.Theme }))
		pt.Race(33, func(i int) {
			if i == 16 {
				pt.OK(t, theme.Set(ctx, "ann", "dark"))
				return
			}
			pt.Must(s.Update(ctx, "ann", func(p *prefs) error { p.Visits++; return nil }))
		})
		got := pt.Must(s.Get(ctx, "ann"))
		pt.Equal(t, []any{got.Theme, got.Visits}, []any{"dark", int64(32)})

		// A field that change only read is protected too.
		pt.Must(s.Update(ctx, "ann", func(p *prefs) error {
			p.Visits = int64(len(p.Theme))
			return theme.Set(ctx, "ann", "")
		}))
		pt.Equal(t, pt.Must(s.Get(ctx, "ann")).Visits, 0)
	})
}

func TestAnOlderStructKeepsNewerFields(t *testing.T) {
	type older struct{ Visits int64 }
	ctx, db := t.Context(), pt.Redis(t)
	pt.OK(t, open(db).Set(ctx, "ann", prefs{Theme: "dark"}))
	pt.OK(t, pt.Must(settings.New(db, "prefs", settings.Options[older]{})).Set(ctx, "ann", older{3}))
	pt.Equal(t, pt.Must(open(db).Get(ctx, "ann")), prefs{Theme: "dark", Visits: 3})
	pt.OK(t, open(db).Clear(ctx, "ann"))
}

func TestNoElementGetsTheMembersOfAnother(t *testing.T) {
	type user struct{ Name string }
	type admin struct {
		Name  string
		Admin bool
	}
	type older struct{ Users []user }
	type newer struct{ Users []admin }
	ctx, db := t.Context(), pt.Redis(t)
	current := pt.Must(settings.New(db, "team", settings.Options[newer]{}))
	former := pt.Must(settings.New(db, "team", settings.Options[older]{}))
	stored := newer{[]admin{{"alice", true}}}
	pt.OK(t, current.Set(ctx, "a", stored))
	pt.Is(t, former.Set(ctx, "a", older{[]user{{"mallory"}}}), relkey.ErrSchema)
	pt.Is(t, pt.Err(former.Update(ctx, "a", func(o *older) error {
		o.Users[0].Name = "mallory"
		return nil
	})), relkey.ErrSchema)
	pt.Equal(t, pt.Must(current.Get(ctx, "a")), stored)
	pt.OK(t, current.Clear(ctx, "a"))
}

func TestAnOlderStructKeepsNewerMembersOfANestedOne(t *testing.T) {
	type oldFont struct{ Size int }
	type newFont struct {
		Size int
		Name string
	}
	type older struct{ Font oldFont }
	type newer struct{ Font newFont }
	ctx, db := t.Context(), pt.Redis(t)
	current := pt.Must(settings.New(db, "prefs", settings.Options[newer]{}))
	former := pt.Must(settings.New(db, "prefs", settings.Options[older]{}))
	font := pt.Must(settings.FieldOf(former, func(o *older) *oldFont { return &o.Font }))
	grow := func(o *older) error {
		o.Font.Size++
		return nil
	}
	for _, write := range []func() error{
		func() error { return former.Set(ctx, "ann", older{oldFont{11}}) },
		func() error { return font.Set(ctx, "ann", oldFont{11}) },
		func() error { return pt.Err(former.Update(ctx, "ann", grow)) },
	} {
		pt.OK(t, current.Set(ctx, "ann", newer{newFont{10, "serif"}}))
		pt.OK(t, write())
		pt.Equal(t, pt.Must(current.Get(ctx, "ann")).Font, newFont{11, "serif"})
	}
	pt.OK(t, current.Clear(ctx, "ann"))
}

func TestRefusals(t *testing.T) {
	type twice struct {
		A int
		B int `json:"A"`
	}
	type embeds struct{ prefs }
	ctx := t.Context()
	db, fill := pt.Full(t)
	pt.Invalid(t, pt.Err(settings.New(db, "s", settings.Options[int]{})), "struct")
	pt.Invalid(t, pt.Err(settings.New(db, "s", settings.Options[struct{}]{})), "no exported field")
	pt.Invalid(t, pt.Err(settings.New(db, "s", settings.Options[twice]{})), "two fields")
	pt.Invalid(t, pt.Err(settings.New(db, "s", settings.Options[embeds]{})), "embedded")
	pt.Invalid(t, pt.Err(settings.New(db, "s", settings.Options[struct{ C chan int }]{})), "field C")
	pt.Invalid(t, pt.Err(settings.New(db, "s", settings.Options[prefs]{TTL: -1})), "TTL")
	s := open(db)
	pt.Invalid(t, pt.Err(settings.FieldOf(s, func(p *prefs) *int { return &p.Cached })), "pick")
	pt.Invalid(t, pt.Err(s.Get(ctx, "")), "subject")
	stop := errors.New("stop")
	pt.Is(t, pt.Err(s.Update(ctx, "ann", func(p *prefs) error { p.Visits++; return stop })), stop)
	pt.Equal(t, len(pt.Keys(t, db)), 0)

	pt.OK(t, s.Set(ctx, "ann", prefs{}))
	set := func() error { return s.Set(ctx, "ann", prefs{Visits: 1}) }
	pt.EachKeyDamaged(t, db, set)
	pt.Do(t, db, "HSET", pt.Keys(t, db)[0], "Visits", "many")
	pt.Is(t, pt.Err(s.Get(ctx, "ann")), relkey.ErrDamaged)
	fill()
	pt.RefusedWhole(t, db, set)
	pt.OK(t, s.Clear(ctx, "ann"))
	pt.Equal(t, len(pt.Keys(t, db)), 0)
}

package settings_test

import (
	"context"
	"fmt"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/settings"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	type Prefs struct {
		Theme    string
		PageSize int
	}
	prefs, err := settings.New(db, "prefs", settings.Options[Prefs]{Defaults: Prefs{Theme: "light", PageSize: 20}})
	if err != nil {
		panic(err)
	}
	theme, err := settings.FieldOf(prefs, func(p *Prefs) *string { return &p.Theme })
	if err != nil {
		panic(err)
	}
	if err := theme.Set(ctx, "ann", "dark"); err != nil {
		panic(err)
	}
	fmt.Println(prefs.Update(ctx, "ann", func(p *Prefs) error {
		p.PageSize *= 2
		return nil
	}))
	fmt.Println(prefs.Get(ctx, "bob"))
	// Output:
	// {dark 40} <nil>
	// {light 20} <nil>
}

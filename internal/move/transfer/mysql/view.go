package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/sql/views"
)

// createView stages a view. A dump first has a table or a simpler view stand in for it, and drops that.
func (r *Reader) createView(step *views.Create) {
	name := r.name(step.View.Name)
	// MariaDB names a view's own database in some definitions, such as those with JSON_TABLE.
	own := cmp.Or(name.Schema, r.ending.database)
	foreign := slices.IndexFunc(step.Databases, func(database string) bool { return database != own })
	switch {
	case !r.set.Wants(name):
	case foreign >= 0:
		r.set.RemoveView(name)
		r.set.Skip("view", name.Table+" (it reads the database "+step.Databases[foreign]+")")
	default:
		r.set.DefineView(stage.View{Name: name, Draft: step.View, Dropped: step.Replace || step.Alter || r.wasDropped(name)})
	}
}

func (r *Reader) readView(ctx context.Context, conn *sql.Conn, name string) error {
	if !r.set.Wants(r.name(name)) {
		return nil
	}
	shown, err := stage.QueryText(ctx, conn, "SHOW CREATE VIEW "+sqltext.Name(name))
	if err != nil {
		// That takes a privilege which reading the tables does not.
		r.set.Skip("view", name+" ("+err.Error()+")")
		return ctx.Err()
	}
	return r.execute(ctx, script.Text(shown[0][1]))
}

package store

import "github.com/relkey/relkey/internal/base/schema"

// SetSQLViews adds the catalog's named queries. Call it before the view is shared.
func (v *View) SetSQLViews(views map[string]*schema.View) { v.sqlViews = views }

// SQLViews returns those queries by name. The caller must not change them.
func (v *View) SQLViews() map[string]*schema.View { return v.sqlViews }

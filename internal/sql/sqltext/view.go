package sqltext

import (
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// CreateView returns the CREATE VIEW statement of a view, without a delimiter. It names no
// definer if the view has none.
func CreateView(v *schema.View) string {
	text := "CREATE ALGORITHM=" + v.Algorithm
	if at := strings.LastIndexByte(v.Definer, '@'); at >= 0 {
		text += " DEFINER=" + Name(v.Definer[:at]) + "@" + Name(v.Definer[at+1:])
	}
	text += " SQL SECURITY " + v.Security + " VIEW " + Name(v.Name)
	if len(v.Columns) > 0 {
		text += " " + names(v.Columns, ", ")
	}
	text += " AS " + v.Query
	if v.Check != "NONE" {
		text += " WITH " + v.Check + " CHECK OPTION"
	}
	return text
}

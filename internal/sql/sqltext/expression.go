package sqltext

import (
	"github.com/relkey/relkey/internal/base/schema"
)

// KeyShare returns the prefix that is printed for long text in a key of that many columns.
func KeyShare(columns int) int { return min(keyCharacters/columns, 255) }

// Storage returns VIRTUAL or STORED for a generated column.
func Storage(c *schema.Column) string {
	if c.Virtual {
		return "VIRTUAL"
	}
	return "STORED"
}

// generated returns what follows the type of a generated column.
func generated(c *schema.Column) string {
	text := " GENERATED ALWAYS AS (" + c.Generated.Text + ") " + Storage(c)
	if c.NotNull {
		// MySQL has this, and MariaDB does not. The second comment is for relkey.
		text += " /*!50700 NOT NULL */ /*M!999998 NOT NULL */"
	}
	return text
}

// defaultExpression puts all but a call in parentheses, as MariaDB does.
func defaultExpression(e *schema.Expression) string {
	if e.Tree.Op == schema.OpCall {
		return e.Text
	}
	return "(" + e.Text + ")"
}

func constraintName(name string) string {
	if name == "" {
		return ""
	}
	return "CONSTRAINT " + Name(name)
}

func check(condition *schema.Expression) string {
	if condition == nil {
		return ""
	}
	return " CHECK (" + condition.Text + ")"
}

// AddIndex returns the statement that adds an index to a table, without a delimiter.
func AddIndex(def *schema.Definition, ix *schema.IndexDef) string {
	return "ALTER TABLE " + Name(def.Name) + " ADD " + index(def, ix)
}

package script

import "strings"

// Lua allows a function 200 locals, and making a closure takes time by the number of those around it.
// So a definition that only one other mentions goes into a block with that one, and ends there.

// linked is a definition that the script has.
type linked struct {
	name, text string
	// user is the one definition that mentions it, or nil if other code does too.
	user *linked
	// private are those that have it as their user.
	private []*linked
}

// scoped returns the text of some definitions, which are listed after those that they need.
func scoped(definitions []*linked) string {
	var text strings.Builder
	for _, d := range definitions {
		if d.user != nil {
			d.user.private = append(d.user.private, d)
		} else {
			d.write(&text)
		}
	}
	return text.String()
}

func (d *linked) write(text *strings.Builder) {
	if len(d.private) == 0 {
		text.WriteString(d.text)
		return
	}
	text.WriteString("local " + d.name + " do\n")
	for _, inner := range d.private {
		inner.write(text)
	}
	text.WriteString(strings.TrimPrefix(d.text, "local ") + "\nend\n")
}

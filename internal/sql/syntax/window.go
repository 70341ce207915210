package syntax

import (
	"strings"

	"github.com/relkey/relkey/internal/sql/script"
)

// WindowCall starts the name of a function that carries the name and arguments of a window function.
// The grammar lacks some, and takes only literals in others, so it sees FIRST_VALUE(relkey_window_LAG(...)).
// A percentile has the term of WITHIN GROUP as a second argument, and a third if that is descending.
const WindowCall = "relkey_window_"

var (
	// windowWords are reserved by the grammar once it reads windows. In MariaDB most of them are names too.
	windowWords = Words(`CUME_DIST DENSE_RANK FIRST_VALUE GROUPS LAG LAST_VALUE LEAD NTH_VALUE NTILE OVER
		PERCENT_RANK RANK ROW_NUMBER WINDOW`)
	carried = Words("LAG LEAD NTH_VALUE NTILE MEDIAN PERCENTILE_CONT PERCENTILE_DISC")
)

// bridgeWindows switches windows on for a statement that has one, and keeps their words usable as names.
func (r *rewriter) bridgeWindows() {
	for i := range r.tokens {
		r.tree.windows = r.tree.windows || r.startsWindow(i)
	}
	for i := 0; r.tree.windows && i < len(r.tokens); i++ {
		word := r.at(i).Keyword()
		switch {
		case r.match(i-1, ".") || r.match(i-1, "@") || r.startsWindow(i):
		case carried[word] && r.callsWindow(i):
			r.carryWindowCall(i)
		case windowWords[word] && !r.callsWindow(i):
			r.edits[i] = "`" + r.at(i).Text + "`"
		}
	}
}

// startsWindow reports whether token i is the OVER of a call, or starts a WINDOW clause.
func (r *rewriter) startsWindow(i int) bool {
	if r.match(i, "WINDOW") {
		return r.match(i+2, "AS", "(")
	}
	return r.match(i-1, ")", "OVER") && (r.match(i+1, "(") || mayName(r.at(i+1)) && !r.match(i+1, "FROM"))
}

// mayName reports whether a token can be a name, as one in double quotes is under ANSI_QUOTES.
func mayName(token script.Token) bool {
	return token.Kind == script.Word || token.Kind == script.Name || strings.HasPrefix(token.Text, `"`)
}

func (r *rewriter) callsWindow(i int) bool {
	return r.match(i+1, "(") && (r.match(r.closing(i)+1, "OVER") || r.match(r.closing(i)+1, "WITHIN", "GROUP"))
}

func (r *rewriter) carryWindowCall(i int) {
	r.edits[i] = "FIRST_VALUE(" + WindowCall + strings.ToLower(r.at(i).Text)
	end := r.closing(i)
	if !r.match(end+1, "WITHIN", "GROUP", "(", "ORDER", "BY") {
		r.edits[end] = "))"
		return
	}
	r.drop(end+1, 5)
	r.edits[end] = ","
	end = r.closing(end + 1)
	r.edits[end] = "))"
	if r.match(end-1, "DESC") {
		r.edits[end-1] = ", 1"
	} else if r.match(end-1, "ASC") {
		r.drop(end-1, 1)
	}
}

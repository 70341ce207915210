package fault

import "slices"

// Level is how grave a Warning is. Its text is that of SHOW WARNINGS.
type Level string

// The levels.
const (
	LevelNote    Level = "Note"
	LevelWarning Level = "Warning"
	LevelError   Level = "Error"
)

// Warning is something that a statement has met. ReportOf gives its number and its text.
type Warning struct {
	Level Level
	Err   error
}

// MaxWarnings is how many of a statement's warnings are kept. The others are only counted.
const MaxWarnings = 64

// Warnings are those of one statement.
type Warnings struct {
	// List has the first MaxWarnings of them.
	List  []Warning
	Count int
}

// Add records a warning.
func (w *Warnings) Add(level Level, err error) {
	w.Count++
	if len(w.List) < MaxWarnings {
		w.List = append(w.List, Warning{level, err})
	}
}

// MoveLast gives the latest warning an earlier place.
func (w *Warnings) MoveLast(to int) {
	if last := len(w.List) - 1; w.Count == len(w.List) && to < last {
		w.List = slices.Insert(w.List[:last], to, w.List[last])
	}
}

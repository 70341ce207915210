package pattern

// Period is the calendar unit after which a counter or a ranking starts afresh.
// Its edges follow a time zone, so a day can have 23 or 25 hours.
type Period int

// The periods, from the shortest.
const (
	// AllTime never ends.
	AllTime Period = iota
	// Minute starts at second 0.
	Minute
	// Hour starts at minute 0 of the local clock.
	Hour
	// Day starts at local midnight.
	Day
	// Week is the ISO 8601 week, which starts on Monday.
	Week
	// Month is the calendar month.
	Month
	// Year is the calendar year.
	Year
)

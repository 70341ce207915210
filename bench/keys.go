package main

import (
	"errors"
	"strconv"
	"time"
)

// The keys and values of the peers that use Redis directly. They are spelled as
// relkey spells them, so that neither side gains from shorter names.
const (
	sequenceKey = "user:##seq"
	rowsKey     = "user:##rows"
	loginsKey   = "user:#logins"
	seenKey     = "user:#seen"
	timeLayout  = "2006-01-02 15:04:05.000000"
)

var userFields = []string{"id", "name", "city", "logins", "seen"}

func userKey(id string) string   { return "user:" + id }
func nameKey(name string) string { return "user:name:" + name + ":id" }
func cityKey(city string) string { return "user:city:" + city + ":id" }
func bookKey(id int64) string    { return "book:" + itoa(id) }
func tagKey(tag string) string   { return "book:tags:" + tag + ":id" }

// ordered spells a positive integer as a field of a sorted index.
func ordered(n int64) string {
	digits := itoa(n)
	return string(rune('a'+len(digits)-1)) + digits + "\t"
}

func timeScore(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// parseUser reads the values of userFields.
func parseUser(fields []string) (user, error) {
	id, badID := strconv.ParseInt(fields[0], 10, 64)
	logins, badLogins := strconv.ParseInt(fields[3], 10, 64)
	seen, badSeen := time.Parse(timeLayout, fields[4])
	return user{id, fields[1], fields[2], logins, seen}, errors.Join(badID, badLogins, badSeen)
}

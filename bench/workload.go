package main

import (
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	hotRows  = 1000
	topRows  = 10
	pageRows = 20
	cities   = 100
	// tagValues is the number of genres, and of topics. Each book has one of each.
	tagValues = 10
)

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// user has a unique name, a set index and two score indexes.
type user struct {
	ID     int64     `relkey:"id,pk,auto"`
	Name   string    `relkey:"name,unique"`
	City   string    `relkey:"city,set"`
	Logins int64     `relkey:"logins,score"`
	Seen   time.Time `relkey:"seen,score"`
}

type book struct {
	ID    int64    `relkey:"id,pk"`
	Title string   `relkey:"title"`
	Tags  []string `relkey:"tags,set"`
}

// workload is the number of rows in each table. It turns the number of a call
// into its arguments, which are the same for every peer.
type workload int64

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// scatter spreads consecutive numbers evenly, and in no order, over [0, size).
func scatter(n, size int64) int64 { return int64(uint64(n) * 0x9E3779B97F4A7C15 >> 24 % uint64(size)) }

func (w workload) id(n int64) int64 { return scatter(n, int64(w)) + 1 }

func (w workload) hotID(n int64) int64 { return w.id(n % hotRows) }

func (w workload) name(n int64) string { return "user" + itoa(w.id(n)) }

// moment is the time of a call.
func moment(n int64) time.Time { return epoch.Add(time.Duration(n) * 1001 * time.Microsecond) }

// users returns rows from+1 to from+count. A few have many logins and most have few.
func (w workload) users(from, count int64) []user {
	users := make([]user, count)
	for i := range users {
		id := from + int64(i) + 1
		rank := id*15_485_863%int64(w) + 1
		users[i] = user{id, "user" + itoa(id), "city" + itoa(id%cities), 1_000_000 / rank, moment(-1000 * scatter(id, 1<<24))}
	}
	return users
}

// newcomer is the row that an insert adds, without its id.
func newcomer(n int64) user {
	return user{Name: newcomerName(n), City: "city" + itoa(n%cities), Seen: moment(n)}
}

func newcomerName(n int64) string { return "new" + itoa(n) }

// books gives each tag a tenth of the books, and each genre and topic a hundredth
// in common, at random ids.
func (w workload) books() []book {
	books := make([]book, w)
	for i, place := range rand.New(rand.NewPCG(1, 1)).Perm(len(books)) {
		genre, topic := pairOf(int64(place))
		books[i] = book{int64(i + 1), "The book numbered " + strconv.Itoa(i+1), []string{genre, topic}}
	}
	return books
}

// tagPair picks the two tags that a call looks for.
type tagPair func(n int64) (a, b string)

func pairOf(n int64) (genre, topic string) {
	return "genre" + itoa(n%tagValues), "topic" + itoa(n/tagValues%tagValues)
}

// overlapping, like disjoint, gives each of the callers at the targets a pair of its own.
// So relkey never finds two equal reads that it could send once.
func overlapping(n int64) (genre, topic string) { return pairOf(n % targetCallers) }

func disjoint(n int64) (a, b string) {
	n %= targetCallers
	return "genre" + itoa(n%tagValues), "genre" + itoa((n+1+n/tagValues)%tagValues)
}

package base

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"strconv"
	"time"
)

// Int formats a script's argument.
func Int[N ~int | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// Flag formats a script's argument as 1 or 0.
func Flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

// CeilMillis returns d in milliseconds, rounded up.
func CeilMillis(d time.Duration) int64 {
	if d%time.Millisecond > 0 {
		return d.Milliseconds() + 1
	}
	return d.Milliseconds()
}

// Millis formats d in milliseconds, rounded up.
func Millis(d time.Duration) string { return Int(CeilMillis(d)) }

// UnixMillis formats t in Unix milliseconds, rounded up.
func UnixMillis(t time.Time) string { return Int(t.Add(time.Millisecond - 1).UnixMilli()) }

var idEncoding = base32.HexEncoding.WithPadding(base32.NoPadding)

// NewID returns 26 digits and capital letters that no other call returns. They
// hold the time and 80 random bits, so ids sort roughly by age.
func NewID() string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMilli())<<16)
	_, _ = rand.Read(id[6:]) // It never fails.
	return idEncoding.EncodeToString(id[:])
}

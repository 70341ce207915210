package sqldriver_test

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
)

func TestTheURLGivesSessionsTheirZone(t *testing.T) {
	instant := time.Date(2025, 12, 31, 23, 0, 0, 0, time.UTC)
	for _, zone := range []string{"+08:00", "%27%2B08%3A00%27", "Asia/Shanghai"} {
		db, err := sql.Open("relkey", "mem:?time_zone="+zone)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		db.SetMaxOpenConns(1)
		for _, statement := range []string{
			"CREATE TABLE t (at TIMESTAMP NULL)", "SET time_zone = 'UTC'", "SET time_zone = DEFAULT",
			"SET @same = @@time_zone", "SET time_zone = IF(@@global.time_zone = @same, @same, 'UTC')",
		} {
			if _, err := db.ExecContext(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := db.ExecContext(t.Context(), "INSERT t VALUES (?)", instant); err != nil {
			t.Fatal(err)
		}
		var at time.Time
		var clock string
		var seconds int64
		err = db.QueryRowContext(t.Context(), "SELECT at, CONCAT(at), UNIX_TIMESTAMP(at) FROM t").Scan(&at, &clock, &seconds)
		if err != nil || !at.Equal(instant) || clock != "2026-01-01 07:00:00" || seconds != instant.Unix() {
			t.Errorf("in %s: %v, %s, %d, %v", zone, at, clock, seconds, err)
		}
	}
}

func TestAnUnknownZoneInTheURLIsRefused(t *testing.T) {
	db, err := sql.Open("relkey", "mem:?time_zone=Mars/Olympus")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.PingContext(t.Context()); !errors.Is(err, relkey.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

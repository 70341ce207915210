package acceptance_test

import (
	"errors"
	"fmt"
	"testing"
)

const (
	mostLogins = "SELECT user_id FROM login ORDER BY login_times DESC LIMIT 3"
	mostRecent = "SELECT user_id FROM login ORDER BY last_login_time DESC LIMIT 3"
)

func logIn(name string) string {
	return "UPDATE login SET login_times = login_times + 1, last_login_time = NOW() WHERE name = '" + name + "'"
}

func TestLoginKeysAndRankings(t *testing.T) {
	withExample(t, "logins.sql", func(d database) {
		d.wantRows("SELECT * FROM login WHERE name = 'fk'", "1,fk,5,2013-09-26 00:00:00")
		d.wantReply("GET login:1:name", "fk")
		d.wantReply("GET login:name:fk:user_id", "1")
		d.wantReply("ZREVRANGE login:#login_times 0 9", "1 3 2")
		d.wantReply("ZREVRANGE login:#last_login_time 0 9", "1 2 3")
		d.wantRows(mostLogins, "1 3 2")
		d.wantRows(mostRecent, "1 2 3")
	})
}

func TestLoginIsOneRoundTripAndRepeatsNoUser(t *testing.T) {
	withExample(t, "logins.sql", func(d database) {
		if trips := d.cost(logIn("zhaokuangyin")).RoundTrips(); trips != 1 {
			d.Errorf("%d round trips", trips)
		}
		d.wantReply("GET login:3:login_times", "4")
		d.wantReply("ZREVRANGE login:#last_login_time 0 9", "3 1 2")
		d.wantRows(mostRecent, "3 1 2")
	})
}

func TestUnknownNameCreatesNothing(t *testing.T) {
	withExample(t, "logins.sql", func(d database) {
		d.wantSameKeys(func() { d.sql("%s", logIn("nobody")) })
		d.wantReply("ZCARD login:#login_times", "3")
		d.wantRows("SELECT COUNT(*) FROM login", "3")
	})
}

func TestCountAndRankingStayTogetherUnderRacingLogins(t *testing.T) {
	withExample(t, "logins.sql", func(d database) {
		if err := errors.Join(d.race(64, func(int) string { return logIn("zhangsan") })...); err != nil {
			d.Fatal(err)
		}
		d.wantReply("GET login:2:login_times", "65")
		d.wantReply("ZSCORE login:#login_times 2", "65")
		d.wantRows(mostLogins, "2 1 3")
	})
}

func TestRankingCostFollowsTheLimit(t *testing.T) {
	withExample(t, "logins.sql", func(d database) {
		grow := func(from, to int) (commands [2]int) {
			d.insert("login", from, to, func(i int) string { return fmt.Sprintf("%d, 'u%d', %d, FROM_UNIXTIME(%d)", i, i, i, 1400000000+i) })
			d.wantRows(mostLogins, fmt.Sprint(to, to-1, to-2))
			d.wantRows(mostRecent, fmt.Sprint(to, to-1, to-2))
			return [2]int{d.cost(mostLogins).Commands(), d.cost(mostRecent).Commands()}
		}
		if small, large := grow(10, 50), grow(51, 600); small != large {
			d.Errorf("%v commands for a small table, %v for a large one", small, large)
		}
		d.wantPlan(mostLogins, "login:#login_times")
		d.wantPlan(mostRecent, "login:#last_login_time")
	})
}

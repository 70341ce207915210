package conn

import (
	"net/url"
	"strconv"
	"strings"
	"time"
)

// tuningParameters set up the pools and retries of go-redis. A Conn has one pipelined connection
// to each node, and its own rules for what is safe to send again, so they have no effect.
var tuningParameters = strings.Fields(`
	pool_size pool_fifo pool_timeout min_idle_conns max_idle_conns max_active_conns max_concurrent_dials
	conn_max_idle_time conn_max_lifetime conn_max_lifetime_jitter idle_timeout max_conn_age
	max_retries min_retry_backoff max_retry_backoff max_redirects
	context_timeout_enabled disable_identity identity_suffix protocol`)

// fromGoRedis rewrites what a URL says in the words of go-redis, and leaves the rest.
func fromGoRedis(u *url.URL, query url.Values) error {
	for _, name := range tuningParameters {
		query.Del(name)
	}
	if query.Has("master_name") {
		moveLogins(u, query)
	}
	for _, name := range []string{"read_only", "route_by_latency", "route_randomly"} {
		var replicas bool
		if err := parameter(query, name, "true or false", strconv.ParseBool, &replicas); err != nil {
			return err
		}
		if replicas && !query.Has("read_replicas") {
			query.Set("read_replicas", "true")
		}
		query.Del(name)
	}
	if err := mergeTimeouts(query, "dial_timeout"); err != nil {
		return err
	}
	return mergeTimeouts(query, "write_timeout", "read_timeout")
}

// moveLogins rewrites a URL for Sentinel. For go-redis the login in front is that of the
// Sentinels, and the primary's is in parameters.
func moveLogins(u *url.URL, query url.Values) {
	query.Set("master_set", query.Get("master_name"))
	if u.User != nil {
		password, _ := u.User.Password()
		query.Set("sentinel_user", u.User.Username())
		query.Set("sentinel_password", password)
	}
	u.User = url.UserPassword(query.Get("username"), query.Get("password"))
	for _, name := range []string{"master_name", "username", "password"} {
		query.Del(name)
	}
}

// mergeTimeouts gives the first parameter the longest of the time-outs. One that is not
// positive, which for go-redis is none, leaves the default.
func mergeTimeouts(query url.Values, names ...string) error {
	var longest time.Duration
	for _, name := range names {
		var timeout time.Duration
		if err := parameter(query, name, "a duration such as 2s", parseTimeout, &timeout); err != nil {
			return err
		}
		longest = max(longest, timeout)
		query.Del(name)
	}
	if longest > 0 {
		query.Set(names[0], longest.String())
	}
	return nil
}

// parseTimeout takes a bare integer for seconds.
func parseTimeout(text string) (time.Duration, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}

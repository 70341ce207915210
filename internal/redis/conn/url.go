package conn

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

var (
	serverSchemes = []string{"redis", "rediss", "valkey", "valkeys", "unix"}
	urlParameters = []string{
		"addr", "client_name", "db", "dial_timeout", "master_set", "read_replicas", "sentinel_password", "sentinel_user",
		"skip_verify", "wait_aof", "wait_replicas", "wait_timeout", "write_timeout",
	}
)

const (
	defaultIOTimeout = 10 * time.Second
	// topologyRefresh is how often a client asks for changes that nothing would tell it of.
	topologyRefresh = 5 * time.Second
)

// clientOption reads a URL. It also fills in what o leaves to the URL.
func clientOption(rawURL string, o *Options) (rueidis.ClientOption, error) {
	u, err := checkURL(rawURL)
	if err != nil {
		return rueidis.ClientOption{}, err
	}
	option, err := rueidis.ParseURL(u.String())
	if err != nil {
		return option, badURL(strings.TrimPrefix(err.Error(), "redis: "))
	}
	if err := o.readReplication(u.Query()); err != nil {
		return option, err
	}
	sockets := dialer{network: "tcp", eitherHost: o.TLS == nil, open: o.Dial}
	if u.Scheme == "unix" {
		sockets.network = "unix"
	}
	option.DialCtxFn = sockets.dial
	option.TLSConfig = cmp.Or(o.TLS, option.TLSConfig)
	option.Dialer.Timeout = cmp.Or(o.DialTimeout, option.Dialer.Timeout, rueidis.DefaultDialTimeout)
	option.ConnWriteTimeout = cmp.Or(o.IOTimeout, option.ConnWriteTimeout, defaultIOTimeout)
	option.DisableCache, option.CacheSizeEachConn = o.CacheBytes == 0, o.CacheBytes
	if o.Credentials != nil {
		timeout := option.Dialer.Timeout
		option.AuthCredentialsFn = func(rueidis.AuthCredentialsContext) (rueidis.AuthCredentials, error) {
			ctx, cancel := context.WithTimeout(context.Background(), timeout)
			defer cancel()
			user, password, err := o.Credentials(ctx)
			if err != nil {
				return rueidis.AuthCredentials{}, &dialError{cause: fmt.Errorf("getting credentials: %w", err)}
			}
			return rueidis.AuthCredentials{Username: user, Password: password}, nil
		}
	}
	err = addSentinels(&option, u, o)
	return option, err
}

func addSentinels(option *rueidis.ClientOption, u *url.URL, o *Options) error {
	s, query := &option.Sentinel, u.Query()
	s.MasterSet = cmp.Or(o.MasterSet, s.MasterSet)
	s.Username, s.Password = query.Get("sentinel_user"), query.Get("sentinel_password")
	switch {
	case s.MasterSet == "" && (s.Username != "" || s.Password != "" || query.Has("master_set") || len(o.Sentinels) > 0):
		return badURL("Sentinel needs the primary's name, as master_set=NAME")
	case s.MasterSet != "" && u.Scheme == "unix":
		return badURL("Sentinel cannot be reached through unix://")
	}
	for _, addr := range o.Sentinels {
		if _, _, err := net.SplitHostPort(addr); err != nil {
			return fault.New(fault.ErrInvalid, "the address of a Sentinel must be HOST:PORT")
		}
	}
	option.InitAddress = append(option.InitAddress, o.Sentinels...)
	s.Dialer, s.TLSConfig = option.Dialer, option.TLSConfig
	// The announcement of a failover is sent once, and can be missed.
	s.TopologyRefreshInterval = topologyRefresh
	return nil
}

// readReplication takes from a URL's parameters what o has not set.
func (o *Options) readReplication(query url.Values) error {
	flag := func(text string) (bool, error) { return strconv.ParseBool(cmp.Or(text, "true")) }
	err := cmp.Or(
		parameter(query, "wait_replicas", "a number of replicas", strconv.Atoi, &o.WaitReplicas),
		parameter(query, "wait_timeout", "a duration such as 2s", time.ParseDuration, &o.WaitTimeout),
		parameter(query, "wait_aof", "true or false", flag, &o.WaitAOF),
		parameter(query, "read_replicas", "true or false", flag, &o.ReadReplicas))
	if err == nil && (o.WaitReplicas < 0 || o.WaitTimeout < 0) {
		return badURL("wait_replicas and wait_timeout cannot be negative")
	}
	return err
}

func parameter[T comparable](query url.Values, name, expected string, parse func(string) (T, error), field *T) error {
	if !query.Has(name) {
		return nil
	}
	v, err := parse(query.Get(name))
	if err != nil {
		return badURL(name + " must be " + expected)
	}
	*field = cmp.Or(*field, v)
	return nil
}

// checkURL refuses a URL without quoting it: in a malformed one, any part may
// be a piece of the password. The URL that it returns has only relkey's own parameters.
func checkURL(rawURL string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(rawURL, "://")
	if !slices.Contains(serverSchemes, scheme) {
		return nil, badURL("it must start with redis://, rediss://, unix://, mem: or file:")
	}
	u, err := url.Parse(rawURL)
	end := strings.IndexAny(rest, "/?#")
	strayAt := end >= 0 && strings.Contains(rest[end:], "@") && (scheme != "unix" || end > 0 && u != nil && u.User == nil)
	if err != nil || strayAt || u.Fragment != "" {
		return nil, badURL("expected " + scheme + "://[USER:PASSWORD@]ADDRESS, with special characters in the password percent-encoded")
	}
	if scheme == "unix" && (u.Host != "" || u.Path == "") {
		return nil, badURL("expected unix:///PATH, with an absolute path")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, badURL("its parameters must be NAME=VALUE, joined by & and with special characters percent-encoded")
	}
	if err := fromGoRedis(u, query); err != nil {
		return nil, err
	}
	u.RawQuery = query.Encode()
	for name := range query {
		if !slices.Contains(urlParameters, name) {
			return nil, badURL("it has a parameter other than namespace, time_zone, resident, resident_adopted, resident_memory, " +
				strings.Join(urlParameters, ", ") + " and the common ones of go-redis")
		}
	}
	return u, nil
}

func badURL(reason string) error {
	return fault.New(fault.ErrInvalid, "bad server URL: %s", reason)
}

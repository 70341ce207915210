package conn

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/fault"
)

var (
	serverSchemes = []string{"redis", "rediss", "valkey", "valkeys", "unix"}
	urlParameters = []string{"addr", "client_name", "db", "dial_timeout", "master_set", "skip_verify", "write_timeout"}
)

func clientOption(rawURL string, o Options) (rueidis.ClientOption, error) {
	u, err := checkURL(rawURL)
	if err != nil {
		return rueidis.ClientOption{}, err
	}
	option, err := rueidis.ParseURL(rawURL)
	if err != nil {
		return option, badURL(strings.TrimPrefix(err.Error(), "redis: "))
	}
	option.DialCtxFn = dialer("tcp")
	if u.Scheme == "unix" {
		option.DialCtxFn = dialer("unix")
	}
	option.TLSConfig = cmp.Or(o.TLS, option.TLSConfig)
	option.Dialer.Timeout = cmp.Or(o.DialTimeout, option.Dialer.Timeout, rueidis.DefaultDialTimeout)
	option.ConnWriteTimeout = cmp.Or(o.IOTimeout, option.ConnWriteTimeout)
	option.DisableCache, option.CacheSizeEachConn = o.CacheBytes == 0, o.CacheBytes
	option.Sentinel.Dialer, option.Sentinel.TLSConfig = option.Dialer, option.TLSConfig
	if o.Credentials != nil {
		timeout := option.Dialer.Timeout
		option.AuthCredentialsFn = func(rueidis.AuthCredentialsContext) (rueidis.AuthCredentials, error) {
			ctx, cancel := context.WithTimeout(context.Background(), timeout)
			defer cancel()
			user, password, err := o.Credentials(ctx)
			if err != nil {
				return rueidis.AuthCredentials{}, &dialError{fmt.Errorf("getting credentials: %w", err)}
			}
			return rueidis.AuthCredentials{Username: user, Password: password}, nil
		}
	}
	return option, nil
}

// checkURL refuses a URL without quoting it: in a malformed one, any part may
// be a piece of the password.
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
	for name := range maps.Keys(u.Query()) {
		if !slices.Contains(urlParameters, name) {
			return nil, badURL("it has a parameter other than " + strings.Join(urlParameters, ", "))
		}
	}
	return u, nil
}

func badURL(reason string) error {
	return fault.New(fault.ErrInvalid, "bad server URL: %s", reason)
}

package relkey_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestTheURLNamesTheNamespace(t *testing.T) {
	url, namespace := servertest.Redis(t), servertest.Namespace(t)
	ok(t, define[User](t, connect(t, url, relkey.WithNamespace(namespace)), "login").Insert(ctx, &User{Name: "ada"}))

	named := url + "?pool_size=10&namespace=" + namespace + "&read_timeout=30"
	finds(t, must(relkey.Bind[User](ctx, connect(t, named), "login")).Query(), 1)
	overridden := connect(t, named, relkey.WithNamespace(namespace+"-other"))
	fails(t, errOf(relkey.Bind[User](ctx, overridden, "login")), relkey.ErrSchema)
	fails(t, errOf(relkey.Open(ctx, url+"?namespace=%zz")), relkey.ErrInvalid, "namespace")
}

func TestTheDialerOpensEveryConnection(t *testing.T) {
	const unused = "127.0.0.1:0"
	server := strings.TrimPrefix(servertest.Redis(t), "redis://")
	tunnel := func(ctx context.Context, network, address string) (net.Conn, error) {
		if _, bounded := ctx.Deadline(); address != unused || !bounded {
			t.Errorf("asked for %s, with a deadline: %t", address, bounded)
		}
		return new(net.Dialer).DialContext(ctx, network, server)
	}
	ok(t, define[User](t, open(t, "redis://"+unused, relkey.WithDialer(tunnel)), "login").Insert(ctx, &User{}))

	errClosed := errors.New("the tunnel is closed")
	closed := func(context.Context, string, string) (net.Conn, error) { return nil, errClosed }
	for _, scheme := range []string{"redis://", "rediss://"} {
		fails(t, errOf(relkey.Open(ctx, scheme+server, relkey.WithDialer(closed))), errClosed)
	}
}

package conn_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2/server"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

const password = "s3cret"

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	text := fmt.Sprint(err)
	if err == nil || strings.Contains(text, password) || strings.Contains(text, "\n") {
		t.Errorf("got %q, want one line with no password", text)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestBadURLsAreRefusedUnquoted(t *testing.T) {
	addr := strings.TrimPrefix(servertest.Redis(t), "redis://")
	for _, url := range []string{
		"", "ADDR", ":PW@ADDR", "http://u:PW@ADDR", "redis://u:PW%zz@ADDR", "redis://ADDR/PW@ADDR", "redis://u:PW/x@ADDR",
		"redis://ADDR?PW@ADDR", "redis://ADDR#PW@ADDR", "redis://u:PW", "redis://:PW@ADDR/x", "redis://:PW@ADDR/1/2",
		"redis://ADDR?password=PW", "redis://ADDR?dial_timeout=soon", "unix://", "unix://relative", "mem:x", "file:",
		"redis://ADDR?wait_replicas=PW", "redis://ADDR?wait_replicas=-1", "redis://ADDR?wait_replicas=1;x", "redis://ADDR?wait_timeout=5",
		"redis://ADDR?wait_aof=PW", "redis://ADDR?read_replicas=2", "redis://ADDR?sentinel_password=PW", "redis://ADDR?master_set=",
	} {
		_, err := conn.Open(t.Context(), strings.NewReplacer("ADDR", addr, "PW", password).Replace(url), conn.Options{})
		if wantError(t, err, "bad server URL"); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestLoginFailures(t *testing.T) {
	s := servertest.StartRedis(t, "--requirepass", password)
	for user, want := range map[string]string{"": "wants a password", ":" + password + "x@": "wrong user name or password", "u:" + password + "@": "wrong user name"} {
		_, err := conn.Open(t.Context(), "redis://"+user+s.Addr, conn.Options{})
		wantError(t, err, s.Addr, want)
	}
	s.Kill()
	_, err := conn.Open(t.Context(), "redis://:"+password+"@"+s.Addr, conn.Options{})
	wantError(t, err, s.Addr, "connection refused")
}

func TestRefusalsAreExplained(t *testing.T) {
	s, gone := servertest.StartRedis(t), servertest.StartRedis(t)
	admin := open(t, s.URL, conn.Options{})
	do(t, admin, "ACL", "SETUSER", "app", "on", ">"+password, "~app*", "+@read", "+@write", "+@scripting", "+@connection")
	do(t, admin, "SADD", "app-set", "x")
	c := open(t, "redis://app:"+password+"@"+s.Addr, conn.Options{})
	refused := func(key, want string) {
		t.Helper()
		_, err := c.Run(t.Context(), increment, []string{key}, nil)
		if wantError(t, err, s.Addr, want); errors.Is(err, fault.ErrOutcomeUnknown) {
			t.Errorf("%v is a known outcome", err)
		}
	}
	refused("other", "lacks a permission")
	refused("app-set", "wrong type")
	do(t, admin, "CONFIG", "SET", "maxmemory", "1")
	refused("app", "full (maxmemory)")
	do(t, admin, "CONFIG", "SET", "maxmemory", "0")
	host, port, _ := net.SplitHostPort(gone.Addr)
	do(t, admin, "REPLICAOF", host, port)
	refused("app", "read-only replica")
}

func TestOldServersAreRefused(t *testing.T) {
	for version, hello := range map[string]string{
		"6.2.14":    "%2\r\n+version\r\n+6.2.14\r\n+proto\r\n:3\r\n",
		"below 6.2": "-ERR unknown command `HELLO`, with args beginning with: `" + password + "`\r\n",
	} {
		old, err := server.NewServer("127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		old.SetPreHook(func(peer *server.Peer, name string, _ ...string) bool {
			peer.WriteRaw(cmp.Or(map[string]string{"HELLO": hello, "CLUSTER": "-ERR This instance has cluster support disabled\r\n"}[name], "+OK\r\n"))
			return true
		})
		_, err = conn.Open(t.Context(), "redis://:"+password+"@"+old.Addr().String(), conn.Options{})
		wantError(t, err, version, "7.0 or later")
		old.Close()
	}
}

func TestOpenGivesUpOnASilentServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	url := "redis://" + listener.Addr().String()
	_, err = conn.Open(t.Context(), url, conn.Options{DialTimeout: 20 * time.Millisecond})
	wantError(t, err, "cannot connect")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err = conn.Open(ctx, url, conn.Options{DialTimeout: time.Hour}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestSocketAndDatabaseNumber(t *testing.T) {
	s := servertest.StartRedis(t, "--unixsocket", "socket")
	c := open(t, s.URL+"/3", conn.Options{})
	do(t, c, "SET", "k", "three")
	reply, err := c.Read(t.Context(), c.B().ConfigGet().Parameter("dir").Build())
	if err != nil {
		t.Fatal(err)
	}
	config, _ := reply.AsStrMap()
	for query, want := range map[string]string{"": "", "?db=3": "three"} {
		if got := get(t, open(t, "unix://"+config["dir"]+"/socket"+query, conn.Options{}), "k"); got != want {
			t.Errorf("%q: got %q", query, got)
		}
	}
}

func TestCredentialsAreAskedForAtEachConnection(t *testing.T) {
	s := servertest.StartRedis(t, "--requirepass", "old")
	var current atomic.Value
	current.Store("old")
	c := open(t, s.URL, conn.Options{Credentials: func(context.Context) (string, string, error) {
		return "default", current.Load().(string), nil
	}})
	do(t, c, "MSET", "k", "v")
	do(t, c, "CONFIG", "SET", "requirepass", "new")
	current.Store("new")
	do(t, open(t, "redis://:new@"+s.Addr, conn.Options{}), "CLIENT", "KILL", "TYPE", "normal")
	if got := get(t, c, "k"); got != "v" {
		t.Errorf("got %q", got)
	}
}

func TestTLS(t *testing.T) {
	// This server only lends its certificate for 127.0.0.1, and then its port.
	web := httptest.NewTLSServer(nil)
	web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "server.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	addr := web.Listener.Addr().String()
	_, port, _ := net.SplitHostPort(addr)
	servertest.StartRedis(t, "--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no")

	_, err = conn.Open(t.Context(), "rediss://"+addr, conn.Options{})
	wantError(t, err, "certificate")
	roots := x509.NewCertPool()
	roots.AddCert(web.Certificate())
	do(t, open(t, "rediss://"+addr, conn.Options{TLS: &tls.Config{RootCAs: roots}}), "PING")
}

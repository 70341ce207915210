package conn_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestEachNodeHasItsOwnCertificate(t *testing.T) {
	topologies := map[string]func(testing.TB, string, string) (string, *x509.CertPool){
		"sentinel": servertest.StartTLSSentinel, "cluster": servertest.StartTLSCluster,
	}
	// For each host in the second node's certificate: whether it passes with the URL
	// alone, with a configuration, and with one that has localhost as its ServerName.
	passes := map[string][3]bool{
		"127.0.0.1":     {true, true, false},
		"localhost":     {true, false, true},
		"other.invalid": {false, false, false},
	}
	for name, start := range topologies {
		for host, want := range passes {
			t.Run(name+"/"+host, func(t *testing.T) {
				t.Parallel()
				url, roots := start(t, "localhost", host)
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
				defer cancel()
				for i, config := range []*tls.Config{nil, {}, {ServerName: "localhost"}} {
					err := conn.WriteOverTLS(ctx, url, roots, conn.Options{TLS: config})
					if want[i] != (err == nil) || err != nil && !strings.Contains(err.Error(), "certificate") {
						t.Errorf("configuration %d: got %v", i, err)
					}
				}
			})
		}
	}
}

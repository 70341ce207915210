package servertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// StartTLSSentinel starts a Sentinel and its primary, which speak TLS with certificates
// for the given hosts. The URL reaches the Sentinel as localhost, and that announces
// the primary as 127.0.0.1. The roots trust both certificates.
func StartTLSSentinel(t testing.TB, sentinelHost, primaryHost string) (url string, roots *x509.CertPool) {
	t.Helper()
	roots = x509.NewCertPool()
	primaryPort, primaryArgs := tlsArguments(t, roots, primaryHost)
	StartRedis(t, primaryArgs...)
	port, args := tlsArguments(t, roots, sentinelHost)
	sentinel, err := startRedis(func(s *Server) ([]string, error) {
		s.sentinel = true
		path := filepath.Join(s.process.dir, "sentinel.conf")
		text := fmt.Sprintf("sentinel monitor %s 127.0.0.1 %s 1\n", MasterSet, primaryPort)
		return append([]string{path, "--sentinel"}, args...), os.WriteFile(path, []byte(text), 0o600)
	})
	check(t, err)
	sentinel.belongTo(t)
	return "rediss://localhost:" + port + "?master_set=" + MasterSet, roots
}

// StartTLSCluster is StartTLSSentinel for a Cluster of two nodes. The first is known
// as localhost and has no slots; the second is known as 127.0.0.1 and has all.
func StartTLSCluster(t testing.TB, firstHost, secondHost string) (url string, roots *x509.CertPool) {
	t.Helper()
	roots = x509.NewCertPool()
	start := func(host string) (*Server, string) {
		port, args := tlsArguments(t, roots, host)
		node, err := startRedis(func(s *Server) ([]string, error) {
			usual, err := nodeArguments(s)
			// Clients are told this port, which is also what the nodes tell each other.
			return append(append(usual, args...), "--cluster-announce-port", port), err
		})
		check(t, err)
		node.belongTo(t)
		return node, port
	}
	first, port := start(firstHost)
	second, secondPort := start(secondHost)
	second.Do(t, "CLUSTER", "ADDSLOTSRANGE", "0", strconv.Itoa(slots-1))
	first.Do(t, "CLUSTER", "MEET", "127.0.0.1", secondPort, second.bus)
	first.Await(t, "cluster_state:ok", "CLUSTER", "INFO")
	second.Await(t, "cluster_state:ok", "CLUSTER", "INFO")
	return "rediss://localhost:" + port, roots
}

// tlsArguments gives a server a TLS port, and a new self-signed certificate that it adds to roots.
func tlsArguments(t testing.TB, roots *x509.CertPool, host string) (port string, args []string) {
	t.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().Add(time.Hour)}
	ip := net.ParseIP(host)
	if ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	roots.AppendCertsFromPEM(text)
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})...)
	file := filepath.Join(t.TempDir(), "server.pem")
	check(t, os.WriteFile(file, text, 0o600))
	free, err := freePort()
	check(t, err)
	port = strconv.Itoa(free)
	return port, []string{
		"--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no",
	}
}

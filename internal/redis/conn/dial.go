package conn

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
)

// dialer opens the sockets to a Conn's nodes.
type dialer struct {
	network string
	// eitherHost is set when the ServerName of a TLS configuration is only the URL's
	// host. A node's certificate may then name that host or the node's own.
	eitherHost bool
}

// dial connects to a node. Its failures are known to have sent nothing.
func (d dialer) dial(ctx context.Context, addr string, plain *net.Dialer, config *tls.Config) (net.Conn, error) {
	var socket net.Conn
	var err error
	if config == nil {
		socket, err = plain.DialContext(ctx, d.network, addr)
	} else {
		socket, err = d.dialTLS(ctx, addr, plain, config)
	}
	if err != nil {
		return nil, &dialError{addr, err}
	}
	return socket, nil
}

// dialTLS connects once for each name that the certificate may have, since a server
// can choose its certificate by the name that it is asked for.
func (d dialer) dialTLS(ctx context.Context, addr string, plain *net.Dialer, config *tls.Config) (net.Conn, error) {
	var mismatch error
	for _, name := range d.serverNames(addr, config) {
		named := config.Clone()
		named.ServerName = name
		socket, err := (&tls.Dialer{NetDialer: plain, Config: named}).DialContext(ctx, d.network, addr)
		_, misnamed := errors.AsType[x509.HostnameError](err)
		if !misnamed {
			return socket, err
		}
		mismatch = err
	}
	return nil, mismatch
}

// serverNames lists the names that a node's certificate may have, the likelier first.
// An empty one stands for the node's own host.
func (d dialer) serverNames(addr string, config *tls.Config) []string {
	host, _, _ := net.SplitHostPort(addr)
	if !d.eitherHost || host == config.ServerName {
		return []string{config.ServerName}
	}
	_, err := netip.ParseAddr(host)
	if err == nil {
		// Few certificates name an IP address.
		return []string{config.ServerName, host}
	}
	return []string{host, config.ServerName}
}

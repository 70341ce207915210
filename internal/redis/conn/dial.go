package conn

import (
	"cmp"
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
	// open, if set, takes the place of the plain dialer.
	open func(ctx context.Context, network, address string) (net.Conn, error)
}

// dial connects to a node. Its failures are known to have sent nothing.
func (d dialer) dial(ctx context.Context, addr string, plain *net.Dialer, config *tls.Config) (net.Conn, error) {
	if d.open == nil {
		d.open = plain.DialContext
	}
	if plain.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, plain.Timeout)
		defer cancel()
	}
	var socket net.Conn
	var err error
	if config == nil {
		socket, err = d.open(ctx, d.network, addr)
	} else {
		socket, err = d.dialTLS(ctx, addr, config)
	}
	if err != nil {
		return nil, &dialError{addr, err}
	}
	return socket, nil
}

// dialTLS connects once for each name that the certificate may have, since a server
// can choose its certificate by the name that it is asked for.
func (d dialer) dialTLS(ctx context.Context, addr string, config *tls.Config) (net.Conn, error) {
	var mismatch error
	for _, name := range d.serverNames(addr, config) {
		host, _, _ := net.SplitHostPort(addr)
		named := config.Clone()
		named.ServerName = cmp.Or(name, host, addr)
		socket, err := d.handshake(ctx, addr, named)
		_, misnamed := errors.AsType[x509.HostnameError](err)
		if !misnamed {
			return socket, err
		}
		mismatch = err
	}
	return nil, mismatch
}

func (d dialer) handshake(ctx context.Context, addr string, config *tls.Config) (net.Conn, error) {
	socket, err := d.open(ctx, d.network, addr)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(socket, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return secure, nil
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

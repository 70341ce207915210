package conn

import (
	"context"
	"crypto/x509"
)

// WriteOverTLS is Open and a write, with roots in place of the system's.
func WriteOverTLS(ctx context.Context, url string, roots *x509.CertPool, o Options) error {
	option, err := clientOption(url, &o)
	if err != nil {
		return err
	}
	option.TLSConfig.RootCAs = roots
	c := &Conn{addr: option.InitAddress[0]}
	err = c.connect(ctx, &option)
	if err != nil {
		return err
	}
	defer c.Close()
	// The client's own call is not sent again, so a refusal shows at once.
	return c.client.Do(ctx, c.B().Set().Key("k").Value("v").Build()).Error()
}

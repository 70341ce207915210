package cli

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/app/mysqlserver"
	"github.com/relkey/relkey/internal/core"
)

const passwordVariable = "RELKEY_SERVE_PASSWORD" //nolint:gosec // It names the variable.

type serveFlags struct {
	mysqlserver.Options
	daemonFlags
	listen, certificate, key string
	allowPlaintext           bool
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the tables to any MySQL client",
		Long: `Speaks MySQL's protocol, so that drivers, ORMs and tools in any language can use
the tables. Each namespace is a database, and the unnamed one is called relkey.
With --namespace, only that one is served.

The password is $` + passwordVariable + `; without it, one is made up and printed.
An address other than loopback needs --tls-cert, and then clients must use TLS.
SIGTERM or Ctrl-C lets running statements and transactions finish first.`,
		Example: `  relkey serve
  relkey --url redis://localhost:6379 serve --read-only --metrics 127.0.0.1:9104
  relkey --url redis://cache serve --listen :3306 --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := f.open(cmd.Context())
			if err != nil {
				return err
			}
			defer listener.Close()
			a.lasting = true
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error { return a.serve(ctx, db, listener, &f) })
		},
	}
	a.addResidentFlag(cmd)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", "127.0.0.1:3306", "listen at `ADDR`")
	flags.StringVar(&f.User, "user", "root", "the `NAME` that clients log in with")
	flags.BoolVar(&f.ReadOnly, "read-only", false, "refuse every statement that would change something")
	flags.StringVar(&f.certificate, "tls-cert", "", "offer TLS with the certificate in this PEM `FILE`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `FILE` with the certificate's private key")
	flags.BoolVar(&f.allowPlaintext, "allow-plaintext", false, "do not require TLS at an address other than loopback")
	flags.IntVar(&f.MaxConnections, "max-connections", mysqlserver.DefaultMaxConnections, "turn away clients beyond `N`")
	flags.DurationVar(&f.SlowQuery, "slow-query", time.Second, "log statements that take this `TIME` or longer; 0 logs none")
	f.addFlags(flags)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

// open checks the flags, loads the certificate and starts to listen.
func (f *serveFlags) open(ctx context.Context) (net.Listener, error) {
	if f.User == "" || f.MaxConnections < 1 || f.SlowQuery < 0 {
		return nil, usageError("--user needs a name, --max-connections at least 1, and --slow-query at least 0")
	}
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, usageError("--listen: %v", err)
	}
	f.RequireTLS = !address.IP.IsLoopback() && !f.allowPlaintext
	if f.RequireTLS && f.certificate == "" {
		return nil, usageError("other machines can reach %q, so give --tls-cert and --tls-key, or --allow-plaintext", f.listen)
	}
	if f.certificate != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		f.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	return listener, nil
}

func (a *app) serve(ctx context.Context, db *core.DB, listener net.Listener, f *serveFlags) error {
	f.Log, f.Password = f.logger(a.stderr), os.Getenv(passwordVariable)
	if f.Password == "" {
		f.Password = rand.Text()
		// It goes to standard output, and so stays out of the log.
		if err := a.printLine("The password of %s is %s (set %s to choose one)", f.User, f.Password, passwordVariable); err != nil {
			return err
		}
	}
	server, err := mysqlserver.New(db, f.Options)
	if err != nil {
		return err
	}
	stop, err := f.serveMetrics(ctx, server.Handler(), f.Log)
	if err != nil {
		return err
	}
	defer stop()
	f.Log.Info("serving", "address", listener.Addr().String(), "data", db.Conn().Addr(), "read_only", f.ReadOnly)
	server.Serve(ctx, listener)
	return nil
}

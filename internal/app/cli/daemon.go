package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/pflag"
)

// daemonFlags are those of the commands that run until they are stopped.
type daemonFlags struct{ metrics, logFormat string }

func (f *daemonFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.metrics, "metrics", "", "serve /metrics and /healthz at `ADDR`, such as :9187")
	flags.StringVar(&f.logFormat, "log-format", "text", "`FORMAT` of the log on standard error: text or json")
}

func (f *daemonFlags) logger(out io.Writer) *slog.Logger {
	if f.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, nil))
	}
	return slog.New(slog.NewTextHandler(out, nil))
}

// serveMetrics serves handler in the background, if the flags ask for it, until stop is called.
func (f *daemonFlags) serveMetrics(ctx context.Context, handler http.Handler, log *slog.Logger) (stop func(), err error) {
	if f.metrics == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.metrics)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	log.Info("serving metrics", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}

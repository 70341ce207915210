package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/app/web"
	"github.com/relkey/relkey/internal/core"
)

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	var write bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Browse tables, rows and their Redis keys in a web page",
		Long: `Serves a page with the tables and their relations, rows and the keys that hold
them, a SQL console, live changes, locks, the keyspace, and queues, timers,
leaderboards, activity and followers.

It listens on 127.0.0.1 only, and prints an address that holds a new token.
Whoever has that address can read every key on the server.`,
		Example: `  relkey ui
  relkey --url redis://localhost:6379 ui --port 7070
  relkey --url mem: ui --write`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := web.Options{Token: rand.Text(), Write: write, Command: a.commandLine(cmd)}
			a.lasting = true
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error { return a.serveUI(ctx, db, port, options) })
		},
	}
	a.addResidentFlag(cmd)
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `PORT` (default: a free one)")
	cmd.Flags().BoolVar(&write, "write", false, "let the page change rows, tables and queues")
	return cmd
}

// serveUI serves the page until ctx ends.
func (a *app) serveUI(ctx context.Context, db *core.DB, port uint16, options web.Options) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return fmt.Errorf("--port: %w", err)
	}
	defer listener.Close()
	server := &http.Server{
		Handler: web.Handler(db, options), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer server.Close()
	mode := "read-only"
	if options.Write {
		mode = "with writes allowed"
	}
	if strings.HasPrefix(db.Conn().Addr(), "file:") {
		mode += "; no other program can open the file meanwhile"
	}
	a.notice("Showing %s, %s. Ctrl-C stops it. Open:", db.Conn().Addr(), mode)
	// Browsers do not send the fragment, so the token stays out of logs.
	if err := a.printLine("http://%s/#token=%s", listener.Addr(), options.Token); err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// Command bookshop is a small JSON service that keeps everything in relkey: tables
// for users, books and orders, and patterns for the rest. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded" // For mem: and file: URLs.
)

func main() {
	url := flag.String("url", "mem:", "the database, such as redis://localhost:6379")
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	payWithin := flag.Duration("pay-within", 15*time.Minute, "how long an unpaid order holds its books")
	flag.Parse()
	cfg := config{payWithin: *payWithin, hashRounds: 600_000, sendMail: logMail}
	if err := run(*url, *listen, cfg); err != nil {
		fmt.Fprintln(os.Stderr, "bookshop:", err)
		os.Exit(1)
	}
}

func run(url, address string, cfg config) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	db, err := relkey.Open(ctx, url, relkey.WithNamespace("bookshop"))
	if err != nil {
		return err
	}
	defer db.Close()
	s, err := openShop(ctx, db, cfg)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	slog.Info("serving", "url", "http://"+listener.Addr().String())
	return s.serve(ctx, listener)
}

// serve answers requests, sends mail, expires orders and ranks the books until ctx ends.
// Any number of processes may serve one database.
func (s *shop) serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: s.routes(), ReadTimeout: 10 * time.Second}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.deadlines.Work(ctx, 4, s.expireOrder) })
	group.Go(func() error { return s.mail.Work(ctx, 4, s.confirmOrder) })
	group.Go(func() error { return s.keepRanking(ctx) })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		return server.Shutdown(context.WithoutCancel(ctx))
	})
	return group.Wait()
}

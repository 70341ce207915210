package servertest

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy stands between a client and a server, and loses replies on demand.
type Proxy struct {
	// URL is the server's URL with the proxy's address.
	URL string

	target string
	trap   atomic.Pointer[[]byte]
	tear   atomic.Bool
	watch  atomic.Pointer[func()]
	// frozen is held while no reply may pass.
	frozen sync.RWMutex
}

// StartProxy starts a proxy for a test server's URL. It stops when the test ends.
func StartProxy(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	u, err := url.Parse(serverURL)
	check(t, err)
	listener, err := listen()
	check(t, err)
	p := &Proxy{target: u.Host}
	u.Host = listener.Addr().String()
	p.URL = u.String()

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.relay(ctx, client) })
		}
	})
	t.Cleanup(func() {
		cancel()
		_ = listener.Close()
		running.Wait()
	})
	return p
}

// CutAfter passes on the next request that holds text, and cuts its connection
// in place of the reply. The server has run the request by then.
func (p *Proxy) CutAfter(text string) {
	trap := []byte(text)
	p.trap.Store(&trap)
}

// Tear passes on half of the next bytes from the server, and cuts their connection.
func (p *Proxy) Tear() { p.tear.Store(true) }

// Watch calls fn before each piece of a request is passed on.
func (p *Proxy) Watch(fn func()) { p.watch.Store(&fn) }

// Freeze holds back all that the server sends, until thaw is called or the test ends.
func (p *Proxy) Freeze(t testing.TB) (thaw func()) {
	p.frozen.Lock()
	thaw = sync.OnceFunc(p.frozen.Unlock)
	t.Cleanup(thaw)
	return thaw
}

func (p *Proxy) awaitThaw() {
	p.frozen.RLock()
	defer p.frozen.RUnlock()
}

func (p *Proxy) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	var doomed atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			if trap := p.trap.Load(); trap != nil && bytes.Contains(request, *trap) && p.trap.CompareAndSwap(trap, nil) {
				doomed.Store(true)
			}
			if watch := p.watch.Load(); watch != nil {
				(*watch)()
			}
			return server.Write(request)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
		p.awaitThaw()
		// The client's keep-alive may be answered just ahead of the request.
		if doomed.Load() && string(reply) != "+PONG\r\n" {
			return 0, net.ErrClosed
		}
		if p.tear.CompareAndSwap(true, false) {
			n, _ := client.Write(reply[:len(reply)/2])
			return n, net.ErrClosed
		}
		return client.Write(reply)
	}), server)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

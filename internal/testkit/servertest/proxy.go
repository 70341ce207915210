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
	"time"
)

// Proxy stands between a client and a server, and loses replies on demand.
type Proxy struct {
	// URL is the server's URL with the proxy's address.
	URL string

	target string
	trap   atomic.Pointer[[]byte]
	tear   atomic.Bool
	watch  atomic.Pointer[func()]
	swap   atomic.Pointer[[2][]byte]
	// frozen is held while no reply may pass.
	frozen sync.RWMutex
	delay  atomic.Int64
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

// Replace puts one text in place of another, of the same length, wherever a piece of a request has it.
func (p *Proxy) Replace(text, with string) { p.swap.Store(&[2][]byte{[]byte(text), []byte(with)}) }

// Freeze holds back all that the server sends, until thaw is called or the test ends.
func (p *Proxy) Freeze(t testing.TB) (thaw func()) {
	p.frozen.Lock()
	thaw = sync.OnceFunc(p.frozen.Unlock)
	t.Cleanup(thaw)
	return thaw
}

// Delay makes all that the server sends from now on arrive that much later, as over a long link.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// delayed returns a writer that passes each piece on after the proxy's delay, in order.
func (p *Proxy) delayed(out io.Writer) io.Writer {
	passed := make(chan struct{})
	close(passed)
	return writerFunc(func(piece []byte) (int, error) {
		delay, earlier := time.Duration(p.delay.Load()), passed
		if delay == 0 {
			<-earlier
			return out.Write(piece)
		}
		piece, done := bytes.Clone(piece), make(chan struct{})
		passed = done
		time.AfterFunc(delay, func() {
			defer close(done)
			<-earlier
			_, _ = out.Write(piece) // The other direction notices a client that has gone.
		})
		return len(piece), nil
	})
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
			if swap := p.swap.Load(); swap != nil {
				request = bytes.ReplaceAll(request, swap[0], swap[1])
			}
			return server.Write(request)
		}), client)
	}()
	out := p.delayed(client)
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
		return out.Write(reply)
	}), server)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

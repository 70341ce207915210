package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience is how long a page may take to show something. Only a failure waits for it.
const patience = time.Minute

// startBrowser starts headless Chromium, which reaches nothing but loopback.
func startBrowser(t *testing.T) context.Context {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil && path == "" {
			path = found
		}
	}
	if path == "" && os.Getenv("CI") == "true" {
		t.Fatal("Chromium is not installed")
	} else if path == "" {
		t.Skip("Chromium is not installed")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1440, 900), chromedp.StartTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// tab is the browser's tab on one site. An error on its console fails the test.
type tab struct {
	*testing.T
	ctx context.Context
	url string
}

// visit serves a handler, and opens an address of it such as "#token=X".
func visit(t *testing.T, browser context.Context, handler http.Handler, fragment string) *tab { //nolint:revive // A test's T comes first.
	server := httptest.NewServer(handler)
	ctx, cancel := context.WithCancel(browser)
	p := &tab{t, ctx, server.URL + "/"}
	const last = "the test is over"
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil || m.Text == last {
				return
			} else if (m.IsException() || m.Type == "error") && !strings.Contains(m.Text, "401 (Unauthorized)") {
				t.Errorf("console: %v", m)
			}
		}
	}()
	t.Cleanup(func() {
		// Messages come in order, so none is missed once this one has come.
		if _, err := chromedp.Run(ctx, chromedp.Evaluate[chromedp.Void](fmt.Sprintf("console.log(%q)", last))); err != nil {
			cancel()
		}
		<-done
		_ = chromedp.Do(ctx, chromedp.Navigate("about:blank")) // So that it stops asking.
		cancel()
		server.Close()
	})
	p.do(chromedp.Navigate(p.url + fragment))
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

// eval returns a JavaScript expression as text.
func (p *tab) eval(format string, args ...any) string {
	p.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	if err != nil {
		p.Fatal(err)
	}
	return text
}

// await waits until the text of an expression passes a check.
func (p *tab) await(want string, check func(got, want string) bool, format string, args ...any) {
	p.Helper()
	for end := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		got := p.eval(format, args...)
		if check(got, want) {
			return
		} else if p.Failed() || time.Now().After(end) {
			p.Fatalf("%s\ngot  %s\nwant %s\npage %s", fmt.Sprintf(format, args...), got, want, p.eval("document.querySelector('main').innerText"))
		}
	}
}

func equal(got, want string) bool { return got == want }

// textsOf joins the texts of the elements that match, once nothing is loading.
const textsOf = "document.querySelector('[aria-busy]') ? 'busy' : [...document.querySelectorAll(%q)].map(e => e.textContent).join('|')"

func (p *tab) shows(selector, want string) {
	p.Helper()
	p.await(want, equal, textsOf, selector)
}

func (p *tab) mentions(selector, want string) {
	p.Helper()
	p.await(want, strings.Contains, textsOf, selector)
}

func (p *tab) focuses(selector string) {
	p.Helper()
	p.await("true", equal, "document.activeElement.matches(%q)", selector)
}

func (p *tab) open(address string) { p.eval("location.hash = %q", address) }

func (p *tab) click(selector string) {
	p.Helper()
	p.await("true", equal, "document.querySelector(%q)?.dispatchEvent(new MouseEvent('click', {bubbles: true})) !== undefined", selector)
}

// fill gives a field its text, as pasting does.
func (p *tab) fill(selector, text string) {
	p.Helper()
	p.await("true", equal, "(e => !!e && (e.value = %q, e.dispatchEvent(new Event('input'))))(document.querySelector(%q))", text, selector)
}

// holds waits until an expression is true.
func (p *tab) holds(format string, args ...any) {
	p.Helper()
	p.await("true", equal, format, args...)
}

// doubleClick sends a second click when the work of the first is done, which is the worst case.
func (p *tab) doubleClick(selector string, between func()) {
	p.Helper()
	p.holds("(window.clicked = document.querySelector(%q))?.dispatchEvent(new MouseEvent('click', {detail: 1}))", selector)
	between()
	p.eval("clicked.dispatchEvent(new MouseEvent('click', {detail: 2}))")
}

// press types keys. Unlike chromedp.KeyEvent it sends the text with the key, as a
// keyboard does, so that a shortcut can keep it out of a field.
func (p *tab) press(keys string) { p.pressWith(chromedp.ModifierNone, keys) }

func (p *tab) pressWith(modifier chromedp.Modifier, keys string) {
	p.Helper()
	for _, r := range keys {
		key := kb.Keys[r]
		for _, kind := range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
			event := input.DispatchKeyEventParams{Type: kind, Key: key.Key, Text: key.Text, WindowsVirtualKeyCode: key.Windows, Modifiers: int64(modifier)}
			if _, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, event); err != nil {
				p.Fatal(err)
			}
		}
	}
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/timer"
)

// client is a visitor of a shop that is served on loopback.
type client struct {
	t           *testing.T
	shop        *shop
	base, token string
	// mailed has the orders that the shop has confirmed.
	mailed chan order
}

// each runs test against a fresh shop on every kind of server.
func each(t *testing.T, payWithin time.Duration, test func(t *testing.T, c client)) {
	run := func(t *testing.T, url string) {
		db, err := relkey.Open(t.Context(), url, relkey.WithNamespace(servertest.Namespace(t)))
		check(t, err)
		t.Cleanup(func() { check(t, db.Close()) })
		// It is about noon there, so no day or week ends during the test.
		zone := time.FixedZone("", (12-time.Now().UTC().Hour())*3600)
		mailed := make(chan order, 100)
		c := start(t, db, config{payWithin: payWithin, hashRounds: 1, zone: zone, sendMail: func(_ context.Context, o order) error {
			mailed <- o
			return nil
		}})
		c.mailed = mailed
		test(t, c)
	}
	servertest.Each(t, run)
	t.Run("cluster", func(t *testing.T) { run(t, servertest.Cluster(t)) })
}

func start(t *testing.T, db *relkey.DB, cfg config) client {
	s, err := openShop(t.Context(), db, cfg)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- s.serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		check(t, <-stopped)
	})
	return client{t: t, shop: s, base: "http://" + listener.Addr().String()}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type response struct {
	status int
	header http.Header
	body   string
}

// send makes a request written as "METHOD /path BODY".
func (c client) send(request string) response {
	c.t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	r, err := http.NewRequestWithContext(c.t.Context(), parts[0], c.base+parts[1], strings.NewReader(parts[2]))
	check(c.t, err)
	r.Header.Set("Authorization", "Bearer "+c.token)
	r.Close = true
	reply, err := http.DefaultClient.Do(r)
	check(c.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	check(c.t, err)
	return response{reply.StatusCode, reply.Header, strings.TrimSpace(string(body))}
}

// expect fails the test unless the response has the status and contains text.
func (c client) expect(request string, status int, text string) response {
	c.t.Helper()
	got := c.send(request)
	if got.status != status || !strings.Contains(got.body, text) {
		c.t.Errorf("%s: got %d %s, want %d with %s", request, got.status, got.body, status, text)
	}
	return got
}

func get[T any](c client, request string) T {
	c.t.Helper()
	var v T
	check(c.t, json.Unmarshal([]byte(c.expect(request, 200, "").body), &v))
	return v
}

func as(name, password string) string {
	return fmt.Sprintf(`{"name":%q,"password":%q}`, name, password)
}

func (c client) signUp(name string) client {
	c.t.Helper()
	c.token = get[session](c, "POST /signup "+as(name, "correct horse")).Token
	return c
}

// race sends n requests at once, and fails the test unless their statuses are as
// many as want says.
func race(t *testing.T, n int, want map[int]int, send func(i int) response) {
	t.Helper()
	responses, got := make([]response, n), map[int]int{}
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { responses[i] = send(i) })
	}
	running.Wait()
	for _, r := range responses {
		got[r.status]++
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got the statuses %v, want %v", got, want)
	}
}

func (c client) await(request, text string) {
	c.t.Helper()
	servertest.Eventually(c.t, request+" shows "+text, func() bool {
		return strings.Contains(c.send(request).body, text)
	})
}

func TestAccounts(t *testing.T) {
	each(t, time.Hour, func(t *testing.T, c client) {
		race(t, 8, map[int]int{200: 1, 409: 7}, func(i int) response {
			return c.send("POST /signup " + as([]string{"ann", "ANN"}[i%2], "correct horse"))
		})
		c.expect("POST /signup "+as("bob", "short"), 400, "password")
		c.expect("POST /signup {", 400, "JSON")
		c.expect("POST /login "+as("nobody", "correct horse"), 401, "wrong")
		c.expect("POST /login "+as("Ann", "correct horse"), 200, `"logins":2`)
		race(t, 12, map[int]int{401: 5, 429: 7}, func(i int) response {
			return c.send("POST /login " + as([]string{"ann", "ANN"}[i%2], "wrong horse"))
		})
		if c.expect("POST /login "+as("ann", "correct horse"), 429, "").header.Get("Retry-After") == "" {
			t.Error("a limited login does not say when to retry")
		}

		bob := c.signUp("bob")
		bob.expect("GET /cart", 200, "[]")
		c.expect("GET /actives", 200, `{"day":2,"month":2,"week":2}`)
		bob.expect("POST /logout", 200, "")
		bob.expect("GET /cart", 401, "log in")
		c.expect("GET /cart", 401, "log in")
	})
}

func TestBrowsing(t *testing.T) {
	type page struct {
		Books []book
		Next  string
	}
	ids := func(books []book) string {
		var ids []int64
		for _, b := range books {
			ids = append(ids, b.ID)
		}
		return fmt.Sprint(ids)
	}
	each(t, time.Hour, func(t *testing.T, c client) {
		for query, want := range map[string]string{
			"": "[1 3 2 4]", "tag=GOTHIC": "[1 3]", "tag=gothic&tag=romance": "[3]",
			"tag=gothic&without=romance": "[1]", "without=gothic": "[2 4]", "tag=a:b": "[]",
		} {
			if got := ids(get[page](c, "GET /books?"+query).Books); got != want {
				t.Errorf("?%s gives %s, want %s", query, got, want)
			}
		}
		for id := range int64(pageSize) {
			check(t, c.shop.addBook(t.Context(), book{ID: 10 + id, Title: "A"}, []string{"gothic"}))
		}
		next := get[page](c, "GET /books?tag=gothic").Next
		if last := get[page](c, "GET /books?tag=gothic&cursor="+next); ids(last.Books) != "[1 3]" || last.Next != "" {
			t.Errorf("the second page is %+v", last)
		}
		c.expect("GET /books?cursor=nonsense", 400, "cursor")

		ann := c.signUp("ann")
		ann.expect("GET /viewed", 200, "[]")
		for _, id := range []string{"1", "4", "2", "4"} {
			ann.expect("GET /books/"+id, 200, `"id":`+id)
		}
		ann.expect("GET /books/99", 404, "")
		if got := ids(get[[]book](ann, "GET /viewed")); got != "[4 2 1]" {
			t.Errorf("viewed %s", got)
		}

		c.expect("GET /branches?lon=116.40&lat=39.90&km=3", 200,
			`[{"name":"Centre","distance":"1.402 km"},{"name":"East","distance":"2.560 km"}]`)
		c.expect("GET /branches?lon=39.90&lat=116.40&km=3", 400, "swapped")
	})
}

func TestBuying(t *testing.T) {
	each(t, time.Hour, func(t *testing.T, c client) {
		ann, bob := c.signUp("ann"), c.signUp("bob")
		c.expect("GET /bestsellers", 200, "[]")
		ann.expect(`PUT /cart/99 {"quantity":1}`, 404, "")
		ann.expect(`PUT /cart/1 {"quantity":-1}`, 400, "quantity")
		ann.expect(`PUT /cart/1 {"quantity":2}`, 200, `[{"book":1,"quantity":2}]`)
		ann.expect(`PUT /cart/4 {"quantity":3}`, 200, "")
		ann.expect("POST /orders", 409, "only 2 of 红楼梦")
		ann.expect("GET /books/1", 200, `"stock":5`)
		ann.expect(`PUT /cart/4 {"quantity":1}`, 200, `[{"book":1,"quantity":2},{"book":4,"quantity":1}]`)
		race(t, 4, map[int]int{200: 1, 409: 3}, func(int) response { return ann.send("POST /orders") })
		ann.expect("GET /orders", 200, `"cents":3998`)
		bob.expect("GET /orders", 200, "[]")

		o := get[[]order](ann, "GET /orders")[0]
		servertest.Eventually(t, "the order is confirmed", func() bool { return len(c.mailed) > 0 })
		if mailed := <-c.mailed; mailed.ID != o.ID {
			t.Errorf("order %s is confirmed, and not %s", mailed.ID, o.ID)
		}
		bob.expect("POST /orders/"+o.ID+"/pay", 409, "")
		race(t, 4, map[int]int{200: 1, 409: 3}, func(int) response { return ann.send("POST /orders/" + o.ID + "/pay") })
		// A deadline that fires after the payment changes nothing.
		check(t, c.shop.deadlines.After(t.Context(), o.ID, 0, struct{}{}))
		servertest.Eventually(t, "the deadline has fired", func() bool {
			stats, err := c.shop.deadlines.Stats(t.Context())
			if err != nil || stats.Dead > 0 {
				t.Fatal(stats, err)
			}
			return stats == timer.Stats{}
		})

		ann.await("GET /bestsellers", `[{"rank":1,"title":"Frankenstein","sold":2},{"rank":2,"title":"红楼梦","sold":1}]`)

		// A second process shares everything, and does not stock the shelves again.
		ann.base = start(t, c.shop.db, c.shop.config).base
		ann.expect("GET /orders", 200, `"status":"paid"`)
		ann.expect("GET /orders/totals", 200, `[{"status":"paid","orders":1,"cents":3998}]`)
		bob.expect("GET /orders/totals", 200, "[]")
		ann.expect("GET /books/1", 200, `"stock":3`)
	})
}

func TestTheLastCopiesAreSoldOnce(t *testing.T) {
	each(t, time.Hour, func(t *testing.T, c client) {
		buyers := make([]client, 10)
		for i := range buyers {
			buyers[i] = c.signUp(fmt.Sprint("buyer", i))
			buyers[i].expect(`PUT /cart/3 {"quantity":1}`, 200, "")
		}
		race(t, len(buyers), map[int]int{200: 3, 409: 7}, func(i int) response { return buyers[i].send("POST /orders") })
		buyers[0].expect("GET /books/3", 200, `"stock":0`)
	})
}

func TestAnUnpaidOrderTimesOut(t *testing.T) {
	each(t, 100*time.Millisecond, func(_ *testing.T, c client) {
		ann := c.signUp("ann")
		ann.expect(`PUT /cart/4 {"quantity":2}`, 200, "")
		o := get[order](ann, "POST /orders")
		ann.await("GET /orders", `"status":"expired"`)
		ann.expect("GET /books/4", 200, `"stock":2`)
		ann.expect("POST /orders/"+o.ID+"/pay", 409, "")
		ann.expect("GET /bestsellers", 200, "[]")
	})
}

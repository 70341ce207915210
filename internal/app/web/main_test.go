package web

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	token    = "SECRET"
	oddTable = "<b>odd &table="
)

//go:embed testdata/shop.sql
var shopSQL string

// generous has limits that no test meets by chance.
var generous = limits{brief: time.Minute, long: 5 * time.Minute, rows: 1000, keys: 1e6, folded: 1e6, bytes: 1e9}

// site is a handler with its database.
type site struct {
	db      *core.DB
	handler http.Handler
}

func newSite(db *core.DB, write bool, l limits) site {
	return site{db, newServer(db, Options{Token: token, Write: write}, l).handler()}
}

func openShop(t *testing.T, url string) *core.DB {
	db := tabletest.Open(t, url)
	sqlrun.Must(t, db, shopSQL)
	return db
}

// everywhere runs a test on each kind of server.
func everywhere(t *testing.T, test func(t *testing.T, url string)) {
	servertest.Each(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, servertest.Cluster(t)) })
	t.Run("file", func(t *testing.T) { test(t, "file:"+filepath.Join(t.TempDir(), "data.resp")) })
}

func request(t *testing.T, route string, body []byte) *http.Request {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1:7070/api/"+route, bytes.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

func (s site) serve(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	return w
}

// try calls a route as the page does.
func try[Out any](t *testing.T, s site, route string, in any) (Out, error) {
	t.Helper()
	var reply struct {
		Data  Out
		Error string
	}
	w := s.serve(request(t, route, must(json.Marshal(in))))
	if err := json.Unmarshal(w.Body.Bytes(), &reply); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%s: status %d, %s", route, w.Code, w.Body)
	}
	if reply.Error != "" {
		return reply.Data, errors.New(reply.Error)
	}
	return reply.Data, nil
}

func ask[Out any](t *testing.T, s site, route string, in any) Out {
	t.Helper()
	out, err := try[Out](t, s, route, in)
	if err != nil {
		t.Fatalf("%s %+v: %v", route, in, err)
	}
	return out
}

func refuses(t *testing.T, s site, route string, in any, want string) {
	t.Helper()
	if _, err := try[json.RawMessage](t, s, route, in); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s %+v: got %v, want an error with %q", route, in, err, want)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// same compares got, as fmt prints it.
func same(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func each[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, " ")
}

func cellsText(cells []*cell) string {
	texts := make([]string, len(cells))
	for i, c := range cells {
		if texts[i] = "NULL"; c != nil {
			texts[i] = c.Text
		}
	}
	return strings.Join(texts, ",")
}

func firstCells(rows []listedRow) string {
	return each(rows, func(row listedRow) string { return cellsText(row.Cells[:1]) })
}

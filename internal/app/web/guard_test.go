package web

import (
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

var routes = slices.Sorted(maps.Keys(new(server).routes()))

func TestOnlyThePageWithItsTokenIsAnswered(t *testing.T) {
	s := newSite(tabletest.Open(t, "mem:"), false, generous)
	for _, c := range []struct {
		host, origin, authorization string
		want                        int
	}{
		{"127.0.0.1:7070", "http://127.0.0.1:7070", "Bearer " + token, http.StatusOK},
		{"localhost:9", "", "Bearer " + token, http.StatusOK},
		{"[::1]:9", "http://[::1]:9", "Bearer " + token, http.StatusOK},
		{"127.0.0.1:7070", "", "", http.StatusUnauthorized},
		{"127.0.0.1:7070", "", "Bearer ", http.StatusUnauthorized},
		{"127.0.0.1:7070", "", "Bearer " + token + "X", http.StatusUnauthorized},
		{"example.com:7070", "", "Bearer " + token, http.StatusForbidden},
		{"localhost.example.com", "", "Bearer " + token, http.StatusForbidden},
		{"127.0.0.1:7070", "http://example.com", "Bearer " + token, http.StatusForbidden},
		{"127.0.0.1:7070", "http://127.0.0.1:7071", "Bearer " + token, http.StatusForbidden},
		{"127.0.0.1:7070", "null", "Bearer " + token, http.StatusForbidden},
	} {
		for _, route := range routes {
			r := request(t, route, []byte("{}"))
			r.Host, r.Header = c.host, http.Header{"Origin": {c.origin}, "Authorization": {c.authorization}}
			if w := s.serve(r); w.Code != c.want || w.Header().Get("Content-Security-Policy") != policy {
				t.Errorf("%s %+v: status %d, %v", route, c, w.Code, w.Header())
			}
		}
	}
	r := request(t, "schema", []byte("{}"))
	r.Header.Set("Authorization", "Bearer ")
	same(t, site{handler: Handler(s.db, Options{})}.serve(r).Code, "401")
	same(t, s.serve(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://example.com/", nil)).Code, "403")
}

func TestBadRequestsAreNamed(t *testing.T) {
	s := newSite(tabletest.Open(t, "mem:"), false, generous)
	same(t, s.serve(request(t, "rows", []byte(`{"size": "x"`))).Code, "400")
	same(t, s.serve(request(t, "sql", []byte(`{"sql": "`+strings.Repeat("x", largestRequest)))).Code, "413")
}

func TestThePasswordNeverShows(t *testing.T) {
	server := servertest.StartRedis(t, "--requirepass", "hunter2")
	s := newSite(tabletest.Connect(t, "redis://:hunter2@"+server.Addr, ""), false, generous)
	same(t, ask[database](t, s, "schema", struct{}{}).Address, server.Addr)
	for _, route := range routes {
		if body := s.serve(request(t, route, []byte(`{"sql": "SHOW TABLES; SHOW VARIABLES"}`))).Body.String(); strings.Contains(body, "hunter2") {
			t.Errorf("%s: %s", route, body)
		}
	}
}

func TestThePageParsesNoMarkupAndLoadsNothingFromOutside(t *testing.T) {
	forbidden := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|\beval\(|https?://`)
	err := fs.WalkDir(static, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text := strings.ReplaceAll(string(must(static.ReadFile(name))), "http://www.w3.org/2000/svg", "")
		if found := forbidden.FindString(text); found != "" {
			t.Errorf("%s has %s", name, found)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

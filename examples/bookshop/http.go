package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/relkey/relkey"
)

func (s *shop) routes() http.Handler {
	mux := http.NewServeMux()
	for route, h := range map[string]handler{
		"POST /signup":          s.signUp,
		"POST /login":           s.logIn,
		"POST /logout":          s.logOut,
		"GET /books":            s.listBooks,
		"GET /books/{id}":       s.loggedIn(s.viewBook),
		"GET /viewed":           s.loggedIn(s.viewedBooks),
		"GET /bestsellers":      s.bestSellers,
		"GET /cart":             s.loggedIn(s.showCart),
		"PUT /cart/{id}":        s.loggedIn(s.putInCart),
		"POST /orders":          s.loggedIn(s.checkOut),
		"GET /orders":           s.loggedIn(s.listOrders),
		"GET /orders/totals":    s.loggedIn(s.orderTotals),
		"POST /orders/{id}/pay": s.loggedIn(s.pay),
		"GET /actives":          s.countActives,
		"GET /branches":         s.nearbyBranches,
	} {
		mux.Handle(route, h)
	}
	return http.MaxBytesHandler(mux, 4096)
}

// handler returns the value to send as JSON.
type handler func(*http.Request) (any, error)

// refusal is an error whose text is meant for the client.
type refusal struct {
	status     int
	text       string
	retryAfter time.Duration
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, text: fmt.Sprintf(format, args...)}
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := h(r)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		refused := explain(r, err)
		if refused.retryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refused.retryAfter.Seconds()))))
		}
		w.WriteHeader(refused.status)
		body = map[string]string{"error": refused.text}
	}
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}

// explain turns relkey's kinds of error into statuses.
func explain(r *http.Request, err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	switch {
	case errors.Is(err, relkey.ErrNotFound):
		return &refusal{status: http.StatusNotFound, text: "not found"}
	case errors.Is(err, relkey.ErrInvalid), errors.Is(err, relkey.ErrLimit):
		return &refusal{status: http.StatusBadRequest, text: err.Error()}
	}
	slog.Error("request failed", "route", r.Pattern, "error", err)
	return &refusal{status: http.StatusInternalServerError, text: "internal error"}
}

func readJSON[T any](r *http.Request) (T, error) {
	var body T
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, refuse(http.StatusBadRequest, "the body is not the expected JSON: %v", err)
	}
	return body, nil
}

// subject spells a row's id as the subject or member of a pattern.
func subject(id int64) string { return strconv.FormatInt(id, 10) }

// parseID is the reverse of subject.
func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, refuse(http.StatusBadRequest, "%q is not an id", text)
	}
	return id, nil
}

// list makes an empty slice show in JSON as [] and not null.
func list[T any](items []T) []T { return append([]T{}, items...) }

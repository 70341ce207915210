package main

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/ratelimit"
)

const sessionPurpose = "session"

var validName = regexp.MustCompile(`^[\pL\pN_.-]{1,32}$`)

type user struct {
	ID     int64  `relkey:",pk,auto"`
	Name   string `relkey:",unique,nocase"`
	Logins int64
	Salt   string
	Rounds int
	Hash   []byte
}

func (u user) hash(password string) ([]byte, error) {
	return pbkdf2.Key(sha256.New, password, []byte(u.Salt), u.Rounds, sha256.Size)
}

type credentials struct {
	Name     string `json:"name"`
	Password string `json:"password"`
}

type session struct {
	Token  string `json:"token"`
	Logins int64  `json:"logins"`
}

func (s *shop) signUp(r *http.Request) (any, error) {
	c, err := s.readCredentials(r)
	if err != nil {
		return nil, err
	}
	u := user{Name: c.Name, Salt: rand.Text(), Rounds: s.hashRounds}
	if u.Hash, err = u.hash(c.Password); err != nil {
		return nil, err
	}
	// The unique index decides between racing sign-ups.
	if err := s.users.Insert(r.Context(), &u); errors.Is(err, relkey.ErrDuplicate) {
		return nil, refuse(http.StatusConflict, "the name %s is taken", c.Name)
	} else if err != nil {
		return nil, err
	}
	return s.startSession(r.Context(), u.ID)
}

func (s *shop) logIn(r *http.Request) (any, error) {
	ctx, wrong := r.Context(), refuse(http.StatusUnauthorized, "wrong name or password")
	c, err := s.readCredentials(r)
	if err != nil {
		return nil, err
	}
	u, err := s.users.By("name").Get(ctx, c.Name)
	if errors.Is(err, relkey.ErrNotFound) {
		return nil, wrong
	} else if err != nil {
		return nil, err
	}
	// By id, so that every spelling of the name shares one allowance.
	if err := admit(ctx, s.byAccount, subject(u.ID)); err != nil {
		return nil, err
	}
	hash, err := u.hash(c.Password)
	if err != nil {
		return nil, err
	}
	if subtle.ConstantTimeCompare(hash, u.Hash) != 1 {
		return nil, wrong
	}
	if err := s.byAccount.Reset(ctx, subject(u.ID)); err != nil {
		return nil, err
	}
	return s.startSession(ctx, u.ID)
}

func (s *shop) logOut(r *http.Request) (any, error) {
	_, err := s.sessions.Revoke(r.Context(), sessionPurpose, bearer(r))
	return struct{}{}, err
}

// loggedIn gives h the user's id, and counts the user as active today.
func (s *shop) loggedIn(h func(r *http.Request, userID int64) (any, error)) handler {
	return func(r *http.Request) (any, error) {
		id, err := s.sessions.Check(r.Context(), sessionPurpose, bearer(r))
		if errors.Is(err, relkey.ErrNotFound) {
			return nil, refuse(http.StatusUnauthorized, "log in first")
		} else if err != nil {
			return nil, err
		}
		if _, err := s.actives.Mark(r.Context(), id); err != nil {
			return nil, err
		}
		return h(r, id)
	}
}

func (s *shop) countActives(r *http.Request) (any, error) {
	counts := map[string]int64{}
	for name, period := range map[string]pattern.Period{"day": pattern.Day, "week": pattern.Week, "month": pattern.Month} {
		var err error
		if counts[name], err = s.actives.Count(r.Context(), period); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

func (s *shop) startSession(ctx context.Context, id int64) (session, error) {
	u, err := s.users.Patch(ctx, id, relkey.Add("logins", 1))
	if err != nil {
		return session{}, err
	}
	if _, err := s.actives.Mark(ctx, id); err != nil {
		return session{}, err
	}
	token, err := s.sessions.Issue(ctx, sessionPurpose, id)
	return session{Token: token, Logins: u.Logins}, err
}

func (s *shop) readCredentials(r *http.Request) (credentials, error) {
	host, _, err := net.SplitHostPort(r.RemoteAddr)
	if err == nil {
		err = admit(r.Context(), s.byAddress, host)
	}
	if err != nil {
		return credentials{}, err
	}
	c, err := readJSON[credentials](r)
	if err == nil && (!validName.MatchString(c.Name) || len(c.Password) < 8) {
		err = refuse(http.StatusBadRequest, "a name has 1 to 32 letters or digits, and a password at least 8 bytes")
	}
	return c, err
}

func admit(ctx context.Context, limiter *ratelimit.Limiter, who string) error {
	result, err := limiter.Allow(ctx, who)
	if err == nil && !result.Allowed {
		return &refusal{status: http.StatusTooManyRequests, text: "too many attempts", retryAfter: result.RetryAfter}
	}
	return err
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

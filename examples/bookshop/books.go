package main

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/relkey/relkey/pattern/geo"
)

const pageSize = 20

type book struct {
	ID     int64  `json:"id" relkey:",pk"`
	Title  string `json:"title" relkey:",index"`
	Author string `json:"author"`
	Cents  int64  `json:"cents"`
	Stock  int64  `json:"stock"`
	Sold   int64  `json:"sold"`
}

type tag struct {
	Name string `relkey:",pk,nocase"`
}

// listBooks pages by title through the books that have every ?tag and no ?without.
func (s *shop) listBooks(r *http.Request) (any, error) {
	params, books := r.URL.Query(), s.books.OrderBy("title")
	if tags := params["tag"]; len(tags) > 0 {
		books = books.Where(s.bookTags.HasAll(tags))
	}
	if tags := params["without"]; len(tags) > 0 {
		books = books.Where(s.bookTags.HasNone(tags))
	}
	page, err := books.Page(r.Context(), pageSize, params.Get("cursor"))
	return map[string]any{"books": list(page.Rows), "next": page.Next}, err
}

func (s *shop) viewBook(r *http.Request, userID int64) (any, error) {
	b, err := s.bookInPath(r)
	if err != nil {
		return nil, err
	}
	return b, s.viewed.Add(r.Context(), subject(userID), b.ID)
}

func (s *shop) viewedBooks(r *http.Request, userID int64) (any, error) {
	ids, err := s.viewed.Latest(r.Context(), subject(userID), pageSize)
	if err != nil {
		return nil, err
	}
	books, err := s.books.GetMany(r.Context(), ids)
	return list(slices.DeleteFunc(books, func(b *book) bool { return b == nil })), err
}

type bestSeller struct {
	Rank  int64  `json:"rank"`
	Title string `json:"title"`
	Sold  int64  `json:"sold"`
}

// bestSellers joins the leaderboard to the table, in two round trips.
func (s *shop) bestSellers(r *http.Request) (any, error) {
	top, err := s.sales.Top(r.Context(), 10)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(top))
	for i, entry := range top {
		if ids[i], err = parseID(entry.Member); err != nil {
			return nil, err
		}
	}
	books, err := s.books.GetMany(r.Context(), ids)
	sellers := []bestSeller{}
	for i, b := range books {
		if b != nil {
			sellers = append(sellers, bestSeller{Rank: top[i].Rank, Title: b.Title, Sold: int64(top[i].Score)})
		}
	}
	return sellers, err
}

type branch struct {
	Name     string `json:"name"`
	Distance string `json:"distance"`
}

func (s *shop) nearbyBranches(r *http.Request) (any, error) {
	var here geo.Point
	var km float64
	for name, number := range map[string]*float64{"lon": &here.Lon, "lat": &here.Lat, "km": &km} {
		var err error
		if *number, err = strconv.ParseFloat(r.URL.Query().Get(name), 64); err != nil {
			return nil, refuse(http.StatusBadRequest, "lon, lat and km must be numbers")
		}
	}
	hits, err := s.branches.Nearest(r.Context(), geo.Circle(here, geo.Distance(km)*geo.Kilometer), pageSize)
	branches := make([]branch, len(hits))
	for i, hit := range hits {
		branches[i] = branch{Name: hit.Member, Distance: hit.Distance.String()}
	}
	return branches, err
}

func (s *shop) bookInPath(r *http.Request) (book, error) {
	id, err := parseID(r.PathValue("id"))
	if err != nil {
		return book{}, err
	}
	return s.books.Get(r.Context(), id)
}

package web

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/sql/complete"
	"github.com/relkey/relkey/internal/sql/frontend"
)

// mostChoices is how many completions are offered. Typing on narrows them.
const mostChoices = 12

// completionRequest is the text on either side of the caret.
type completionRequest struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

type completion struct {
	// Word is the end of the text before the caret, which a choice replaces.
	Word    string   `json:"word"`
	Choices []string `json:"choices"`
}

func (s *server) complete(ctx context.Context, in completionRequest) (completion, error) {
	session := s.engine.Session()
	defer session.Close()
	names, err := session.Names(ctx)
	if err != nil {
		return completion{}, err
	}
	views, err := s.views(ctx)
	for _, v := range views {
		names[v.Name] = nil
		for _, c := range v.Columns {
			names[v.Name] = append(names[v.Name], c.Name)
		}
	}
	head, choices, _ := complete.At(in.Before+in.After, utf8.RuneCountInString(in.Before), names)
	// A shell gets white space where nothing fits.
	choices = slices.DeleteFunc(choices, func(choice string) bool { return strings.TrimSpace(choice) == "" })
	// Keywords are in upper case, and so sort first.
	slices.SortStableFunc(choices, func(a, b string) int { return keywordRank(a) - keywordRank(b) })
	return completion{in.Before[len(head):], append([]string{}, choices[:min(len(choices), mostChoices)]...)}, err
}

func keywordRank(choice string) int {
	if _, isKeyword := slices.BinarySearch(frontend.Keywords(), choice); isKeyword {
		return 1
	}
	return 0
}

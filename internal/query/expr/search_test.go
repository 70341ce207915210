package expr

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/value"
)

func textOf(characters string, longest int) *rapid.Generator[string] {
	return rapid.StringOfN(rapid.RuneFrom([]rune(characters)), 0, longest, -1)
}

func TestLikeAgreesWithARegularExpression(t *testing.T) {
	letters, call := alphabet{collation: value.GeneralCI}, args{env: &Env{}}
	asRegexp := strings.NewReplacer("%", ".*", "_", ".", "Á", "a")
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			s, pattern := textOf("aaÁb", 12).Draw(t, "text"), textOf("aÁb%_", 6).Draw(t, "pattern")
			want := regexp.MustCompile(asRegexp.Replace(pattern) + "$").MatchString(asRegexp.Replace(s))
			if letters.matchesByRuns(call, s, pattern, 0) != want || letters.matches(call, s, "%"+pattern, 0) != want {
				t.Fatalf("%q LIKE %q should be %v", s, "%"+pattern, want)
			}
		}
	})
}

func TestLongAndShortTextsAreSearchedAlike(t *testing.T) {
	letters, call := alphabet{collation: value.GeneralCI}, args{env: &Env{}}
	filler := strings.Repeat("x", 300)
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			s, part := textOf("aAÁáb ", 12).Draw(t, "text"), "a"+textOf("aÁb ", 3).Draw(t, "part")
			want := letters.index(call, s, part)
			if want >= 0 {
				want += len(filler)
			}
			if got := letters.index(call, filler+s, part); got != want {
				t.Fatalf("%q in %q: got %d, want %d", part, s, got, want)
			}
		}
	})
}

func TestInterruptibleSearchFindsTheSameMatches(t *testing.T) {
	patterns := []string{`a`, `a*`, `^a`, `(?m)^a`, `\ba`, `(a)|(é)b?`, `b*$`, `\Qa `, `a*b|a`, `x*`, `(?U)a+`}
	rapid.Check(t, func(t *rapid.T) {
		s := textOf("aébA \n", 12).Draw(t, "text")
		for _, pattern := range patterns {
			z, err := newSearcher(pattern, true)
			if err != nil {
				t.Fatal(err)
			}
			z.cost = 2 * quickSearch
			got, want := slices.Collect(z.all(args{env: &Env{}}, s)), z.re.FindAllStringSubmatchIndex(s, -1)
			if !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("%s in %q: got %v, want %v", pattern, s, got, want)
			}
		}
	})
}

package pattern_test

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/counter"
	"github.com/relkey/relkey/pattern/feed"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

func TestTheHookSeesEachCallOnce(t *testing.T) {
	ctx := t.Context()
	var seen []string
	hook := relkey.WithHook(func(_ context.Context, e relkey.Event) {
		seen = append(seen, fmt.Sprint(e.Pattern, " ", e.Name, " ", e.Operation, " ", e.RoundTrips > 0, " ", e.Err != nil))
	})
	db := pt.Must(relkey.Open(ctx, servertest.Redis(t), relkey.WithNamespace(servertest.Namespace(t)), hook))
	defer db.Close()

	stock := pt.Must(counter.New(db, "stock", counter.Options{Bounds: counter.Bounds{Max: 1}}))
	pt.Is(t, pt.Err(stock.Add(ctx, "pen", 2)), counter.ErrOutOfBounds)
	pt.Is(t, stock.Clear(ctx, ""), relkey.ErrInvalid)
	pt.Must(stock.Get(ctx, "pen"))
	news := pt.Must(feed.New[string](db, "news", feed.Options{MaxItems: 3}))
	pt.OK(t, news.Add(ctx, "ann", "a", "b"))
	for _, err := range news.All(ctx, "ann") {
		pt.OK(t, err)
		pt.Must(news.Count(ctx, "ann"))
		break
	}
	pt.Equal(t, seen, []string{
		"counter stock Add true true", "counter stock Clear false true", "counter stock Get true false",
		"feed news Add true false", "feed news Count true false", "feed news All true false",
	})
}

func TestEveryMethodReportsToTheHook(t *testing.T) {
	methods := 0
	for _, name := range pt.Must(filepath.Glob("*/*.go")) {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		source := string(pt.Must(os.ReadFile(name)))
		for _, declaration := range pt.Must(parser.ParseFile(token.NewFileSet(), name, source, 0)).Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || f.Recv == nil || !f.Name.IsExported() {
				continue
			}
			text := source[f.Pos()-1 : f.End()-1]
			if !strings.Contains(text, f.Name.Name+"(ctx context.Context") {
				continue
			}
			methods++
			if !regexp.MustCompile(`(Begin|Observe|Observed)\(ctx, .*"` + f.Name.Name + `"`).MatchString(text) {
				t.Errorf("%s: %s does not report to the hook", name, f.Name)
			}
		}
	}
	if methods == 0 {
		t.Error("no method was found")
	}
}

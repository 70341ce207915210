package index

import (
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
)

func TestEveryKindHasAMaintainer(t *testing.T) {
	kinds := append([]schema.Kind{schema.Primary}, schema.DeclaredKinds()...)
	if len(maintainers) != len(kinds) {
		t.Fatalf("%d maintainers for the kinds %v", len(maintainers), kinds)
	}
	for i, kind := range kinds {
		if maintainers[i].kind != kind || maintainers[i].access == nil {
			t.Errorf("maintainer %d is for %s; want one that can read %s", i, maintainers[i].kind, kind)
		}
		if maintainers[i].access == nil {
			t.Errorf("%s has no access, so it cannot be read", kind)
		}
	}
}

func TestEveryMoveCallsTheLibrary(t *testing.T) {
	library, err := Library()
	if err != nil {
		t.Fatal(err)
	}
	functions := regexp.MustCompile(`\b(?:move|drop|score)_\w+`)
	for _, kind := range schema.DeclaredKinds() {
		for _, change := range []Change{{}, {Dropping: true}, {ElementKey: "key"}, {CopyLeft: "left"}} {
			move, err := Move(kind, change)
			called := functions.FindAllString(move, -1)
			if err != nil || len(called) == 0 {
				t.Errorf("%s, %+v: the move is %q, %v", kind, change, move, err)
			}
			for _, name := range called {
				if !strings.Contains(library, "\nlocal function "+name+"(") {
					t.Errorf("%s calls %s, which the library lacks", kind, name)
				}
			}
		}
	}
}

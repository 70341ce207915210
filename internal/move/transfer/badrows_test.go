package transfer

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestNothingIsImportedIfBadRowsCannotBeSaved(t *testing.T) {
	ctx, db := t.Context(), tabletest.Open(t, servertest.Redis(t))
	if _, err := Import(ctx, db, []string{"-"}, Options{Stdin: strings.NewReader("CREATE TABLE t (id INT);")}); err != nil {
		t.Fatal(err)
	}
	view, viewErr := db.Catalog().Refresh(ctx)
	file, err := os.Create(filepath.Join(t.TempDir(), "bad"))
	if err = errors.Join(viewErr, err, file.Close()); err != nil {
		t.Fatal(err)
	}
	for _, mode := range []Mode{Append, Replace} {
		im := &importer{
			Options: Options{Existing: mode, SkipBad: file.Name(), Stdin: strings.NewReader("INSERT INTO t VALUES (1), ('x');")},
			db:      db, view: view, set: stage.NewSet(), bad: &badRows{path: file.Name(), file: file, out: bufio.NewWriter(file)},
		}
		im.set.Live, im.set.Reject = im.live, im.bad.reject
		_, err := im.run(ctx, []string{"-"})
		if rows := tabletest.Rows(t, db, "t"); !errors.Is(err, os.ErrClosed) || len(rows) > 0 {
			t.Errorf("mode %d: got the error %v and the rows %v", mode, err, rows)
		}
	}
}

package embedded_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// BenchmarkFile shows how a file's costs grow with its rows.
func BenchmarkFile(b *testing.B) {
	for _, rows := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			ctx, path := b.Context(), filepath.Join(b.TempDir(), "data.resp")
			db := must(core.Open(ctx, "file:"+path, core.Options{}))
			session := frontend.NewEngine(db).Session()
			if err := db.Conn().Bulk(ctx, func(ctx context.Context) error { fillUsers(ctx, session, rows); return nil }); err != nil {
				b.Fatal(err)
			}
			for _, c := range [][2]string{
				{"get", "SELECT * FROM user WHERE id = 7"},
				{"top10", "SELECT * FROM user ORDER BY points DESC LIMIT 10"},
				{"update", "UPDATE user SET points = points + 1 WHERE id = 7"},
				{"insert", "INSERT INTO user VALUES (-1, 'new', 1); DELETE FROM user WHERE id = -1"},
			} {
				b.Run(c[0], func(b *testing.B) {
					for b.Loop() {
						for sql := range strings.SplitSeq(c[1], ";") {
							run(ctx, session, sql)
						}
					}
				})
			}
			db.Close()
			b.Run("open", func(b *testing.B) {
				for b.Loop() {
					must(core.Open(ctx, "file:"+path, core.Options{})).Close()
				}
				b.ReportMetric(float64(must(os.Stat(path)).Size())/1e6, "file-MB")
			})
		})
	}
}

func fillUsers(ctx context.Context, session *frontend.Session, rows int) {
	run(ctx, session, "CREATE TABLE user (id INT PRIMARY KEY, email VARCHAR(60) UNIQUE, points INT, KEY (points))")
	values := make([]string, 1000)
	for first := 0; first < rows; first += len(values) {
		for i := range values {
			values[i] = fmt.Sprintf("(%d, 'user%[1]d@example.com', %d)", first+i, i)
		}
		run(ctx, session, "INSERT INTO user VALUES "+strings.Join(values, ","))
	}
}

func run(ctx context.Context, session *frontend.Session, sql string) (rows [][]value.Value) {
	result := must(session.Run(ctx, script.Text(sql)))
	defer result.Close()
	for {
		row, err := result.Next()
		if errors.Is(err, io.EOF) {
			return rows
		}
		rows = append(rows, slices.Clone(must(row, err)))
	}
}

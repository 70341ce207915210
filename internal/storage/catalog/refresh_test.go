package catalog_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestARefreshSharesNoReadingFromBeforeItsCall(t *testing.T) {
	t.Parallel()
	url, namespace := servertest.Redis(t), servertest.Namespace(t)
	reader, writer := tabletest.Connect(t, url, namespace).Catalog(), tabletest.Connect(t, url, namespace)
	for round := range 30 {
		// These keep readings under way while the table is made.
		var others sync.WaitGroup
		for range 4 {
			others.Go(func() {
				for range 10 {
					if _, err := reader.Refresh(t.Context()); err != nil {
						t.Error(err)
					}
				}
			})
		}
		name := "t" + strconv.Itoa(round)
		sqlrun.Must(t, writer, "CREATE TABLE "+name+" (id INT PRIMARY KEY)")
		v, err := reader.Refresh(t.Context())
		if err == nil {
			_, err = v.Table(name)
		}
		others.Wait()
		if err != nil {
			t.Fatal(err)
		}
	}
}

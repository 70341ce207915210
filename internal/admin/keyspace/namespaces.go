package keyspace

import (
	"context"
	"strings"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Namespaces searches all keys for the named namespaces that have, or once had, a table.
// A name may come more than once.
func Namespaces(ctx context.Context, c *conn.Conn) ([]string, error) {
	suffix := "}:" + keys.Space{}.Catalog()
	var names []string
	for page, err := range Scan(ctx, c, Filter{Pattern: "{*" + suffix, Type: "hash"}) {
		if err != nil {
			return nil, err
		}
		for _, key := range page {
			if name, ok := keys.Unescape(strings.TrimSuffix(key[1:], suffix)); ok {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

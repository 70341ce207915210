// Package embedded runs relkey with no server, for trying it out and for unit
// tests. Importing it makes relkey.Open accept two more kinds of URL:
//
//	import _ "github.com/relkey/relkey/embedded"
//
//	relkey.Open(ctx, "mem:")           // a fresh, empty database each time
//	relkey.Open(ctx, "file:shop.resp") // kept in a file, open in one place at a time
//
// The engine opens no port. It holds all data in memory and sorts an index for
// each read of it, so it suits thousands of rows, not millions. Each write is appended to
// the file, a stream of Redis commands that "redis-cli --pipe" loads into a real server.
package embedded

import (
	"context"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
)

func init() {
	conn.Register("mem", func(_ context.Context, rest string) (conn.Engine, error) {
		if rest != "" && rest != "//" {
			return nil, fault.New(fault.ErrInvalid, "bad server URL: nothing may follow mem:")
		}
		return newEngine()
	})
	conn.Register("file", func(ctx context.Context, rest string) (conn.Engine, error) {
		return openFile(ctx, strings.TrimPrefix(rest, "//"))
	})
}

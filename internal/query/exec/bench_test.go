package exec_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// BenchmarkPrepared runs prepared queries from 64 callers, beside the bare command for one row.
func BenchmarkPrepared(b *testing.B) {
	const users = 20_000
	c := openLarge(b, servertest.Redis(b))
	fillUsers(c, users)
	c.run("CREATE TABLE tag (tag INT NOT NULL, user INT NOT NULL, PRIMARY KEY (tag, user))")
	c.fill("tag", users/2, func(i int) string { return fmt.Sprint("1, ", 2*i) })
	c.fill("tag", users/2, func(i int) string { return fmt.Sprint("2, ", 2*i-min(i%10, 1)) })
	parallel := func(name string, caller func() func(id int64) error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for call := caller(); pb.Next(); {
					if err := call(1 + rand.Int64N(users/10)); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
	conn, prefix := c.db.Conn(), c.db.Space().Prefix()+"user:"
	parallel("bare", func() func(int64) error {
		return func(id int64) error {
			_, err := conn.Read(b.Context(), conn.B().Hmget().Key(fmt.Sprint(prefix, id)).Field("id", "name", "city", "logins").Build())
			return err
		}
	})
	for _, each := range [][2]string{
		{"get", "SELECT * FROM user WHERE id = ?"},
		{"top10", "SELECT * FROM user WHERE logins > ? ORDER BY logins DESC LIMIT 10"},
		{"join", "SELECT name, total FROM user u JOIN purchase p ON p.user = u.id WHERE u.id = ?"},
		{"tags", "SELECT u.* FROM user u, tag a, tag b WHERE a.user = u.id AND b.user = u.id AND a.tag = 1 AND b.tag = 2 AND u.id > ? ORDER BY u.id LIMIT 20"},
	} {
		parallel(each[0], func() func(int64) error {
			session := c.twin().session
			p, err := session.Prepare(script.Text(each[1]))
			return func(id int64) error {
				if err != nil {
					return err
				}
				res, err := session.Exec(b.Context(), p, value.Int(id))
				if err == nil {
					_, err = res.Next()
					res.Close()
				}
				return err
			}
		})
	}
}

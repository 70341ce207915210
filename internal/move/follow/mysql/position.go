package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/move/follow/feed"
	reader "github.com/relkey/relkey/internal/move/transfer/mysql"
)

const (
	// quietTries is how often a snapshot of MySQL is tried without a lock.
	quietTries = 100
	// reachTries is how often a server is asked whether it has a position, reachPause apart.
	reachTries = 20
	reachPause = 50 * time.Millisecond
)

func (c *session) text(ctx context.Context, query string) (answer string, err error) {
	err = c.QueryRowContext(ctx, query).Scan(&answer)
	return answer, err
}

// executed returns the transactions that the server has committed.
func (c *session) executed(ctx context.Context) (string, error) {
	query := "SELECT @@GLOBAL.gtid_executed"
	if c.mariadb() {
		query = "SELECT @@GLOBAL.gtid_binlog_pos"
	}
	gtids, err := c.text(ctx, query)
	return strings.Join(strings.Fields(gtids), ""), err
}

// checkReached makes sure that the server has all that the copy has. One that was
// restored or promoted may not, and would go on without a word.
func (c *session) checkReached(ctx context.Context, position protocol.GTIDSet) error {
	// A transaction may be sent a moment before it counts as committed.
	for range reachTries {
		text, err := c.executed(ctx)
		if err != nil {
			return err
		}
		if has, err := protocol.ParseGTIDSet(c.flavor(), text); err != nil || has.Contain(position) {
			return err
		}
		time.Sleep(reachPause)
	}
	return feed.Resync("the server lacks transactions that the copy has; it is another, or has been restored")
}

// begin opens a snapshot and returns the transactions that it sees.
func (c *session) begin(ctx context.Context) (string, error) {
	if c.mariadb() {
		return c.beginMariaDB(ctx)
	}
	for range quietTries {
		if gtids, quiet, err := c.beginQuietly(ctx); quiet || err != nil {
			return gtids, err
		}
	}
	return c.beginLocked(ctx)
}

// beginQuietly needs no lock, but a moment in which nothing commits. A transaction
// owns its GTID from before others see its rows until it counts as executed, so one
// that the snapshot sees and the first set lacks is in one of the later two.
func (c *session) beginQuietly(ctx context.Context) (gtids string, quiet bool, err error) {
	gtids, err = c.executed(ctx)
	if err == nil {
		err = c.Run(ctx, reader.BeginSnapshot)
	}
	var owned, after string
	if err == nil {
		owned, err = c.text(ctx, "SELECT @@GLOBAL.gtid_owned")
	}
	if err == nil {
		after, err = c.executed(ctx)
	}
	return gtids, owned == "" && after == gtids, err
}

const slowQuery = `SELECT id FROM information_schema.processlist
WHERE command IN ('Query', 'Execute') AND time > 0 AND info IS NOT NULL AND id <> CONNECTION_ID() LIMIT 1`

// beginLocked takes the global lock, which holds writers up while it is waited for.
// So it is given up after a second, and not asked for beside a slow statement: all
// users of that one's tables would wait for its end, even after that second.
func (c *session) beginLocked(ctx context.Context) (string, error) {
	if slow, err := c.query(ctx, slowQuery); err != nil {
		return "", err
	} else if len(slow) > 0 {
		return "", fmt.Errorf("locking the tables must wait for the slow statement of connection %s", slow[0][0])
	}
	if err := c.Run(ctx, "COMMIT", "SET lock_wait_timeout = 1", "FLUSH TABLES WITH READ LOCK", reader.BeginSnapshot); err != nil {
		// Even a refusal passes, since the next try may need no lock.
		return "", errors.New("locking the tables for a moment: " + err.Error())
	}
	gtids, err := c.executed(ctx)
	return gtids, cmp.Or(err, c.Run(ctx, "UNLOCK TABLES", "SET lock_wait_timeout = DEFAULT"))
}

func (c *session) beginMariaDB(ctx context.Context) (string, error) {
	if err := c.Run(ctx, reader.BeginSnapshot); err != nil {
		return "", err
	}
	rows, err := c.query(ctx, "SHOW SESSION STATUS LIKE 'binlog_snapshot_%'")
	if err != nil {
		return "", err
	}
	place := map[string]string{}
	for _, row := range rows {
		place[strings.ToLower(row[0])] = row[1]
	}
	var gtids sql.NullString
	err = c.QueryRowContext(ctx, "SELECT BINLOG_GTID_POS(?, ?)", place["binlog_snapshot_file"], place["binlog_snapshot_position"]).Scan(&gtids)
	if err == nil && !gtids.Valid {
		err = errors.New("the server cannot place its snapshot in the binary log")
	}
	return gtids.String, err
}

package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

const (
	// oldestVersion is the first that publishes a partitioned table as one.
	oldestVersion = 130000
	// strictVersion is the first that refuses a generated column in a published table's replica identity.
	strictVersion = 180000
)

const settingsQuery = `SELECT current_setting('server_version_num'), pg_is_in_recovery(), current_setting('wal_level'),
  current_setting('max_replication_slots')::int <= (SELECT count(*) FROM pg_replication_slots), current_setting('max_replication_slots')::int + 4,
  current_setting('max_wal_senders') = '0', quote_ident(current_user),
  (SELECT rolreplication OR rolsuper FROM pg_roles WHERE rolname = current_user)
    OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER'))`

// prepare checks the server and the tables, and publishes the tables if nothing is wrong.
func prepare(ctx context.Context, conn *pgconn.PgConn, publication string, set *stage.Set) error {
	var problems feed.SetupError
	user, version, err := checkSettings(ctx, conn, &problems)
	if err != nil {
		return err
	}
	relations, err := readRelations(ctx, conn, publication, set.Wants)
	if err != nil {
		return err
	}
	for i := range relations {
		relations[i].check(user, version, &problems)
		relations[i].checkOldRows(set.Filter, &problems)
	}
	if slices.ContainsFunc(relations, func(r relation) bool { return r.Published != "" && !r.identified() }) {
		// A table has lost its key since it was published, and refuses UPDATE and DELETE until this is done.
		if drop := "DROP PUBLICATION " + publication + ";"; run(ctx, conn, drop) != nil {
			problems.Add(drop, "the publication keeps a table without a usable replica identity from being changed")
		}
	}
	switch err := set.CheckFilter(); {
	case err != nil:
		return err
	case problems.Err() != nil:
		return &problems
	case len(relations) == 0:
		return fault.New(fault.ErrSchema, "there is no table to follow")
	}
	return publish(ctx, conn, publication, relations)
}

func checkSettings(ctx context.Context, conn *pgconn.PgConn, problems *feed.SetupError) (user string, version int, err error) {
	rows, err := query(ctx, conn, settingsQuery)
	if err != nil {
		return "", 0, err
	}
	row := rows[0]
	version, _ = strconv.Atoi(row[0])
	standby, level, slotsTaken, moreSlots, noSenders, user, allowed := row[1] == "t", row[2], row[3] == "t", row[4], row[5] == "t", row[6], row[7] == "t"
	if version < oldestVersion {
		return "", 0, fault.New(fault.ErrUnsupported, "following needs PostgreSQL 13 or later")
	} else if standby {
		return "", 0, fault.New(fault.ErrUnsupported, "the server is a standby; follow its primary")
	}
	const restart = "; -- then restart the server"
	if level != "logical" {
		problems.Add("ALTER SYSTEM SET wal_level = logical"+restart, "wal_level is %s", level)
	}
	if slotsTaken {
		problems.Add("ALTER SYSTEM SET max_replication_slots = "+moreSlots+restart, "no replication slot is free")
	}
	if noSenders {
		problems.Add("ALTER SYSTEM SET max_wal_senders = 10"+restart, "max_wal_senders is 0")
	}
	if !allowed {
		problems.Add("ALTER ROLE "+user+" REPLICATION;", "the user lacks REPLICATION")
	}
	return user, version, checkSynchronous(ctx, conn, problems)
}

// checkSynchronous keeps the follower from counting as a synchronous standby. Commits
// would wait for its reports, and then not be on a real standby.
func checkSynchronous(ctx context.Context, conn *pgconn.PgConn, problems *feed.SetupError) error {
	rows, err := query(ctx, conn, "SHOW synchronous_standby_names")
	if err == nil && strings.Contains(rows[0][0], "*") {
		problems.Add("-- Name the standbys in place of the *: ALTER SYSTEM SET synchronous_standby_names = '...'; SELECT pg_reload_conf();",
			"synchronous_standby_names has a *, so commits would wait for the follower")
	}
	return err
}

func (r *relation) check(user string, version int, problems *feed.SetupError) {
	alter := "ALTER TABLE " + r.quoted()
	if !r.Readable {
		problems.Add(fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s;\nGRANT SELECT ON %s TO %[2]s;", pgx.Identifier{r.Schema}.Sanitize(), user, r.quoted()),
			"the user cannot read table %s", r.name())
	}
	if r.Filtered {
		problems.Add("ALTER ROLE "+user+" BYPASSRLS;", "row security hides rows of table %s from the user", r.name())
	}
	if r.Unlogged {
		problems.Add(alter+" SET LOGGED;", "table %s is unlogged", r.name())
	}
	for _, stray := range r.Strays {
		problems.Add("ALTER TABLE "+stray+" REPLICA IDENTITY DEFAULT;", "%s must be identified by the primary key of table %s", stray, r.name())
	}
	switch {
	case r.GeneratedIdentity || r.Key == nil && r.hasGenerated() && version >= strictVersion:
		problems.Add("", "publishing table %s would make its UPDATE and DELETE fail; give it a replica identity without generated columns, or leave it out with --exclude", r.name())
	case r.Partitioned && r.Key == nil && r.Strays == nil:
		problems.Add("", "the partitioned table %s has no primary key, so publishing it would make its UPDATE and DELETE fail", r.name())
	case !r.Full && r.Key == nil:
		problems.Add(alter+" REPLICA IDENTITY FULL;", "table %s has no replica identity, so publishing it would make its UPDATE and DELETE fail", r.name())
	case !r.Full && r.generatedKey():
		problems.Add(alter+" REPLICA IDENTITY FULL;", "the key of table %s has a generated column, which is not streamed", r.name())
	}
}

// checkOldRows makes sure that the stream tells whether a changed row met its table's condition.
func (r *relation) checkOldRows(filter stage.Filter, problems *feed.SetupError) {
	if filter.Conditions(r.name()) == nil {
		return
	}
	lean := r.Lean
	if !r.Full {
		lean = []string{r.quoted()}
	}
	for _, table := range lean {
		problems.Add("ALTER TABLE "+table+" REPLICA IDENTITY FULL;", "--where needs the old values of the rows that change in %s", table)
	}
}

// publish leaves a publication alone if it has all the tables, so that their owner
// can create it for a user who may not.
func publish(ctx context.Context, conn *pgconn.PgConn, publication string, relations []relation) error {
	count, err := query(ctx, conn, "SELECT count(*) FROM pg_publication_tables WHERE pubname = $1", publication)
	if err != nil {
		return err
	}
	complete := !slices.ContainsFunc(relations, func(r relation) bool { return r.Published == "" })
	if complete && count[0][0] == strconv.Itoa(len(relations)) {
		return nil
	}
	names := make([]string, len(relations))
	for i := range relations {
		names[i] = "ONLY " + relations[i].quoted()
	}
	statements := fmt.Sprintf("DROP PUBLICATION IF EXISTS %s;\nCREATE PUBLICATION %[1]s FOR TABLE %s WITH (publish_via_partition_root);",
		publication, strings.Join(names, ", "))
	err = run(ctx, conn, statements)
	if refused(err) {
		return &feed.SetupError{Problems: []feed.Problem{{What: "only the tables' owner can publish them", Fix: statements}}}
	}
	return err
}

package mysql

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

const (
	heartbeatEvery = time.Second
	// silenceLimit is how long a server may send nothing before it counts as gone.
	silenceLimit = 30 * time.Second
	// preparedXA is the flag of a MariaDB GTID event that starts an XA transaction.
	preparedXA = 64
	// completedXA is that of one that ends it.
	completedXA = 128
	// These extra flags mark the phases of an ALTER, under binlog_alter_two_phase, that change nothing.
	startAlter, rollbackAlter = 2, 8
	// noForeignKeyChecks is a flag of a rows event.
	noForeignKeyChecks = 2
)

// stream turns the events of one connection into changes.
type stream struct {
	feed.Start
	session  *session
	sink     feed.Sink
	charsets *charsets
	pinger   pinger
	// tables finds a position in Tables by the name in the log.
	tables   map[string]int
	bindings map[uint64]*binding

	// open is set inside a transaction, and changed once that has touched a followed table.
	open, changed bool
	// xa is set inside an XA transaction, whose rows are logged before its fate is known.
	xa bool
	// harmless has the XA transactions that were prepared without touching a followed table.
	harmless map[string]bool
	// tentative is set for an ALTER that has only begun or was rolled back, and checksummed if events end in a checksum.
	tentative, checksummed bool
	// committed is the transaction's time, where the log has it finer than in seconds.
	committed time.Time
}

// Stream implements feed.Source.
func (s *Source) Stream(ctx context.Context, from feed.Start, sink feed.Sink) error {
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	var problems feed.SetupError
	c.checkSettings(&problems)
	c.checkFilters(ctx, &problems)
	text, same := strings.CutPrefix(from.Position, c.flavor()+":")
	gtids, err := protocol.ParseGTIDSet(c.flavor(), text)
	switch {
	case problems.Err() != nil:
		// Changes may have gone unlogged, so mending the settings is not enough.
		return feed.Resync("%v", &problems)
	case !same || err != nil || c.cascades() != from.Cascades:
		return feed.Resync("the position is that of another kind of server")
	}
	if err := c.checkReached(ctx, gtids); err != nil {
		return err
	}
	st := &stream{Start: from, session: c, sink: sink, tables: map[string]int{}, bindings: map[uint64]*binding{}, harmless: map[string]bool{}}
	for i, t := range from.Tables {
		st.tables[st.fold(t.Source.Table)] = i
	}
	st.charsets, err = readCharsets(ctx, c)
	if err != nil {
		return err
	}
	syncer := replication.NewBinlogSyncer(s.syncerConfig(ctx, st))
	defer syncer.Close()
	var measuring sync.WaitGroup
	defer measuring.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	measuring.Go(func() { st.pinger.run(ctx, s) })
	events, err := syncer.StartSyncGTID(gtids)
	for started := false; err == nil; started = true {
		var event *replication.BinlogEvent
		event, err = events.GetEvent(ctx)
		if err != nil {
			break
		} else if !started {
			sink.Started()
		}
		err = st.handle(ctx, event)
	}
	return explain(err)
}

func explain(err error) error {
	if undecodable, ok := errors.AsType[*replication.EventError](err); ok {
		// Its own text holds the rows.
		return feed.Resync("an event of the binary log cannot be read: %.200s", undecodable.Err)
	}
	refusal, ok := errors.AsType[*protocol.MyError](err)
	switch {
	case !ok:
		return err
	case refusal.Code == errLogUnreadable && !strings.Contains(refusal.Message, "server_id"):
		return feed.Resync("the binary log no longer has the position: %s", refusal.Message)
	case slices.Contains([]uint16{errLoginDenied, errRightDenied}, refusal.Code):
		return fault.New(fault.ErrInvalid, "%v", refusal)
	}
	return err
}

func (s *Source) syncerConfig(ctx context.Context, st *stream) replication.BinlogSyncerConfig {
	config := replication.BinlogSyncerConfig{
		// People number their servers from 1, so the upper half is free.
		ServerID: crc32.ChecksumIEEE([]byte(st.ID)) | 1<<31,
		Flavor:   st.session.flavor(), Host: "source", User: s.config.User, Password: s.config.Passwd,
		Dialer: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{Timeout: s.config.Timeout}).DialContext(ctx, s.config.Net, s.config.Addr)
		},
		TimestampStringLocation: time.UTC, RenderJSONAsMySQLText: true, VerifyChecksum: true,
		HeartbeatPeriod: heartbeatEvery, ReadTimeout: silenceLimit, EventCacheCount: 32,
		// The library would go on in the middle of a transaction.
		DisableRetrySync: true,
		Logger:           slog.New(slog.DiscardHandler),
		// Other tables may have types that the library cannot read.
		RowsEventDecodeFunc: func(e *replication.RowsEvent, data []byte) error {
			at, err := e.DecodeHeader(data)
			if _, followed := st.find(e.Table); err != nil || !followed {
				return err
			}
			return e.DecodeData(at, data)
		},
	}
	// The library cannot fall back to plain text, so it does what the driver ended up doing.
	if rows, _ := st.session.query(ctx, "SHOW SESSION STATUS LIKE 'Ssl_cipher'"); !s.config.AllowFallbackToPlaintext || len(rows) > 0 && rows[0][1] != "" {
		config.TLSConfig = s.config.TLS
	}
	return config
}

// fold returns a name as the server compares it.
func (s *stream) fold(name string) string {
	if s.session.variables["lower_case_table_names"] != "0" {
		return strings.ToLower(name)
	}
	return name
}

func (s *stream) ours(database []byte) bool {
	return s.fold(string(database)) == s.fold(s.session.database)
}

func (s *stream) selects(table string) bool {
	return s.Filter.Selects(stage.Name{Schema: s.session.database, Table: table})
}

func (s *stream) find(table *replication.TableMapEvent) (int, bool) {
	if table == nil || !s.ours(table.Schema) {
		return 0, false
	}
	i, followed := s.tables[s.fold(string(table.Table))]
	return i, followed
}

func (s *stream) handle(ctx context.Context, event *replication.BinlogEvent) error {
	if kind := event.Header.EventType; kind == replication.HEARTBEAT_EVENT || kind == replication.HEARTBEAT_LOG_EVENT_V2 {
		s.sink.Quiet(time.Now().Add(-s.pinger.delay()))
		return nil
	}
	switch e := event.Event.(type) {
	case *replication.MariadbGTIDEvent:
		s.open, s.xa, s.changed = !e.IsStandalone(), e.Flags&preparedXA != 0, false
		s.tentative = s.extraFlags(e, event.RawData)&(startAlter|rollbackAlter) != 0
	case *replication.GTIDEvent:
		s.open, s.xa, s.changed, s.committed = false, false, false, e.ImmediateCommitTime()
	case *replication.GtidTaggedLogEvent:
		s.open, s.xa, s.changed, s.committed = false, false, false, e.ImmediateCommitTime()
	case *replication.FormatDescriptionEvent:
		// The server may have restarted, and given out its table ids again.
		clear(s.bindings)
		s.checksummed = e.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32
	case *replication.RowsEvent:
		return s.rows(ctx, e)
	case *replication.XIDEvent:
		return s.commit(e.GSet, event.Header)
	case *replication.QueryEvent:
		return s.statement(e, event.Header)
	case *replication.ExecuteLoadQueryEvent:
		return feed.Resync("LOAD DATA was logged as a statement, not as rows")
	case *replication.TransactionPayloadEvent:
		for _, inner := range e.Events {
			if err := s.handle(ctx, inner); err != nil {
				return err
			}
		}
	default:
		// The byte after the header is set for XA COMMIT ... ONE PHASE.
		onePhase := event.Header.EventType == replication.XA_PREPARE_LOG_EVENT && event.RawData[replication.EventHeaderSize] != 0
		if event.Header.EventType == replication.INCIDENT_EVENT || onePhase && s.changed {
			return feed.Resync("the binary log has an event that cannot be followed: %s", event.Header.EventType)
		}
	}
	return nil
}

// extraFlags returns the byte of a GTID event that follows those which the library reads.
func (s *stream) extraFlags(e *replication.MariadbGTIDEvent, raw []byte) byte {
	const numbersAndFlags, commitID = 13, 8
	at := replication.EventHeaderSize + numbersAndFlags
	if e.IsGroupCommit() {
		at += commitID
	}
	if s.checksummed {
		raw = raw[:len(raw)-replication.BinlogChecksumLength]
	}
	if at >= len(raw) || e.Flags&(preparedXA|completedXA) != 0 {
		return 0
	}
	return raw[at]
}

func (s *stream) position(gtids protocol.GTIDSet) string {
	return s.session.flavor() + ":" + gtids.String()
}

func (s *stream) commit(gtids protocol.GTIDSet, header *replication.EventHeader) error {
	if gtids == nil {
		return feed.Resync("a transaction has no GTID")
	}
	s.open = false
	return s.sink.Commit(s.position(gtids), cmp.Or(s.committed, time.Unix(int64(header.Timestamp), 0)))
}

func (s *stream) rows(ctx context.Context, e *replication.RowsEvent) error {
	table, followed := s.find(e.Table)
	if !followed {
		return nil
	}
	s.changed = true
	if s.xa {
		return nil
	}
	b, err := s.bind(e.Table, table)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(e.SkippedColumns, func(skipped []int) bool { return len(skipped) > 0 }) {
		return feed.Resync("a session has logged partial rows of table %s; binlog_row_image must be FULL", e.Table.Table)
	}
	for i := 0; err == nil && i < len(e.Rows); i++ {
		c := feed.Change{Table: table, Cascades: s.Cascades && e.Flags&noForeignKeyChecks == 0}
		switch e.Type() {
		case replication.EnumRowsEventTypeInsert:
			c.New, err = b.row(ctx, e.Rows[i])
		case replication.EnumRowsEventTypeDelete:
			c.Kind = feed.Delete
			c.Old, err = b.row(ctx, e.Rows[i])
		case replication.EnumRowsEventTypeUpdate:
			err = b.update(ctx, &c, e.Rows[i], e.Rows[i+1])
			i++
		default:
			err = feed.Resync("a session has logged a partial update of table %s; binlog_row_value_options must be empty", e.Table.Table)
		}
		if err == nil {
			err = s.sink.Change(c)
		}
	}
	return err
}

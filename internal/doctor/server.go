package doctor

import (
	"cmp"
	"context"
	_ "embed" // For the script.
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/relkey/relkey/internal/conn"
	"github.com/relkey/relkey/internal/keys"
)

//go:embed rights.lua
var rightsSource string

var rightsScript = conn.NewReadScript(rightsSource)

// tableCommands are what tables need, with enough arguments for the ACL to judge them.
const tableCommands = `EVAL s 1 K,EVALSHA s 1 K,EVAL_RO s 1 K,EVALSHA_RO s 1 K,TIME,SCAN 0,TYPE K,PTTL K,PERSIST K,PEXPIRE K 1,EXISTS K,UNLINK K,` +
	`WATCH K,UNWATCH,MULTI,EXEC,GET K,MGET K,SET K v,MSET K v,INCR K,DECR K,HGET K f,HMGET K f,HGETALL K,HSET K f v,HDEL K f,` +
	`SADD K m,SREM K m,SCARD K,SISMEMBER K m,SMISMEMBER K m,SRANDMEMBER K,SSCAN K 0,ZADD K 0 m,ZREM K m,ZCARD K,ZSCORE K m,ZMSCORE K m,` +
	`ZSCAN K 0,ZCOUNT K 0 1,ZLEXCOUNT K - +,ZRANGE K 0 1,ZRANGEBYLEX K - +,ZREVRANGEBYLEX K + -,ZRANGEBYSCORE K 0 1,GEOADD K 0 0 m,` +
	`GETBIT K 0,SETBIT K 0 0,BITCOUNT K,GETRANGE K 0 0,STRLEN K,INCRBY K 1,EXPIRE K 1,HKEYS K,SMEMBERS K,SINTER K,SUNION K,SDIFF K,` +
	`ZRANK K m,ZREVRANGE K 0 1`

func examineServers(ctx context.Context, c *conn.Conn, space keys.Space) ([]Finding, error) {
	if c.Embedded() {
		return []Finding{{Grade: OK, Check: "version", Message: "the embedded engine, which has no eviction or ACL to check"}}, nil
	}
	nodes, err := c.Primaries(ctx)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, node := range nodes {
		s, err := readSettings(ctx, c, node)
		if err != nil {
			return nil, err
		}
		for _, f := range s.findings(c.Version()) {
			if c.Cluster() {
				f.Message = node.Addr + ": " + f.Message
			}
			findings = append(findings, f)
		}
	}
	f, err := rights(ctx, c, space)
	return append(findings, f), err
}

func rights(ctx context.Context, c *conn.Conn, space keys.Space) (Finding, error) {
	reply, err := c.Run(ctx, rightsScript, []string{space.Version()}, strings.Split(tableCommands, ","))
	pattern := " ~" + keys.QuoteGlob(space.Prefix()) + "*"
	if tag, tagged := strings.CutSuffix(space.Prefix(), "}:"); tagged {
		pattern += " ~" + keys.QuoteGlob(tag) + ":*" // groups and partitions
	}
	if text, refused := conn.Reply(err); refused {
		return Finding{Danger, "rights", "this user cannot run scripts on the tables' keys: " + text, "ACL SETUSER NAME +@scripting" + pattern}, nil
	} else if err != nil {
		return Finding{}, err
	}
	denied, err := reply.AsStrSlice()
	if len(denied) == 0 {
		return Finding{Grade: OK, Check: "rights", Message: "this user may run the commands that tables need"}, err
	}
	return Finding{Danger, "rights", "this user may not run " + strings.Join(denied, ", "), "ACL SETUSER NAME +" + strings.Join(denied, " +") + pattern}, nil
}

// settings are the fields of INFO, with the setting save if CONFIG tells it.
type settings map[string]string

func readSettings(ctx context.Context, c *conn.Conn, node conn.Node) (settings, error) {
	replies, err := node.Read(ctx, c.B().Info().Build(), c.B().ConfigGet().Parameter("save").Build())
	if _, refused := conn.Reply(err); err != nil && !refused {
		return nil, err
	}
	s := settings{}
	if config, err := replies[1].AsStrMap(); err == nil {
		s = config
	}
	info, _ := replies[0].ToString()
	for line := range strings.Lines(info) {
		if name, text, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			s[name] = text
		}
	}
	return s, nil
}

func (s settings) number(name string) uint64 {
	n, _ := strconv.ParseUint(s[name], 10, 64)
	return n
}

func (s settings) findings(version string) []Finding {
	name := "Redis " + cmp.Or(s["redis_version"], version)
	if s["valkey_version"] != "" {
		name = "Valkey " + s["valkey_version"]
	}
	findings := []Finding{{Grade: OK, Check: "version", Message: name}}
	if s["maxmemory_policy"] == "" {
		return append(findings, Finding{Warning, "settings", "eviction and persistence are not checked: the server refuses INFO", "ACL SETUSER NAME +info"})
	}
	if s["role"] == "slave" {
		findings = append(findings, Finding{Warning, "role", "the server is a replica, so writes fail", "connect to its primary"})
	}
	return append(findings, s.eviction(), s.memory(), s.persistence())
}

func (s settings) eviction() Finding {
	const remedy = "CONFIG SET maxmemory-policy noeviction, and the same in the configuration file"
	policy := s["maxmemory_policy"]
	switch limited := s.number("maxmemory") > 0; {
	case strings.HasPrefix(policy, "allkeys") && limited:
		return Finding{Danger, "eviction", "maxmemory-policy " + policy + " can drop rows and index keys", remedy + "; then relkey verify"}
	case strings.HasPrefix(policy, "allkeys"):
		return Finding{Warning, "eviction", "maxmemory-policy " + policy + " will drop rows and index keys once maxmemory is set", remedy}
	case policy != "noeviction" && limited:
		return Finding{Warning, "eviction", "maxmemory-policy " + policy + " spares tables, but can drop locks, tokens and rate limits early", remedy}
	}
	return Finding{Grade: OK, Check: "eviction", Message: "no key is evicted (maxmemory-policy " + policy + ")"}
}

func (s settings) memory() Finding {
	used, limit := s.number("used_memory"), s.number("maxmemory")
	if limit == 0 {
		return Finding{Grade: OK, Check: "memory", Message: humanize.IBytes(used) + " used, with no limit"}
	}
	message := fmt.Sprintf("%s used of %s", humanize.IBytes(used), humanize.IBytes(limit))
	if used > limit/10*9 {
		return Finding{Warning, "memory", message, "raise maxmemory or remove data; relkey stats shows what takes it"}
	}
	return Finding{Grade: OK, Check: "memory", Message: message}
}

func (s settings) persistence() Finding {
	const remedy = "CONFIG SET appendonly yes, and the same in the configuration file"
	switch save, known := s["save"]; {
	case s["aof_last_write_status"] == "err" || s["rdb_last_bgsave_status"] == "err":
		return Finding{Danger, "persistence", "the server's last write to disk failed", "see the server's log; free its disk or mend the directory's permissions"}
	case s["aof_enabled"] == "1":
		return Finding{Grade: OK, Check: "persistence", Message: "the append-only file is on"}
	case known && save == "":
		return Finding{Warning, "persistence", "nothing is saved, so a restart loses all tables", remedy}
	}
	return Finding{Warning, "persistence", "the append-only file is off, so a crash loses all writes since the last snapshot", remedy}
}

package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

func examineServers(ctx context.Context, c *conn.Conn, space keys.Space) ([]Finding, error) {
	if c.Embedded() {
		return []Finding{{
			Grade: OK, Check: "version", Message: "the embedded engine, which has no eviction or ACL to check",
		}}, nil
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
	denied, err := c.Denied(ctx, space.Version(), store.Commands())
	pattern := " ~" + keys.QuoteGlob(space.Prefix()) + "*"
	if tag, tagged := strings.CutSuffix(space.Prefix(), "}:"); tagged {
		pattern += " ~" + keys.QuoteGlob(tag) + ":*" // groups and partitions
	}
	if text, refused := conn.Reply(err); refused {
		return Finding{
			Danger, "rights", "this user cannot run scripts on the tables' keys: " + text,
			"ACL SETUSER NAME +@scripting" + pattern,
		}, nil
	} else if err != nil {
		return Finding{}, err
	}
	if len(denied) == 0 {
		return Finding{Grade: OK, Check: "rights", Message: "this user may run the commands that tables need"}, nil
	}
	return Finding{
		Danger, "rights", "this user may not run " + strings.Join(denied, ", "),
		"ACL SETUSER NAME +" + strings.Join(denied, " +") + pattern,
	}, nil
}

// settings are the fields of INFO, with the setting save if CONFIG tells it.
type settings map[string]string

func readSettings(ctx context.Context, c *conn.Conn, node conn.Node) (settings, error) {
	s, infoErr := node.Info(ctx)
	replies, configErr := node.Read(ctx, c.B().ConfigGet().Parameter("save").Build())
	for _, err := range []error{infoErr, configErr} {
		if _, refused := conn.Reply(err); err != nil && !refused {
			return nil, err
		}
	}
	config, _ := replies[0].AsStrMap()
	maps.Copy(s, config)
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
		const message = "the server refuses INFO, so persistence is not checked, and eviction may go unnoticed"
		return append(findings, Finding{Warning, "settings", message, "ACL SETUSER NAME +info"})
	}
	if s["role"] == "slave" {
		findings = append(findings, Finding{
			Warning, "role", "the server is a replica, so writes fail", "connect to its primary",
		})
	}
	return append(findings, s.eviction(), s.memory(), s.persistence())
}

func (s settings) eviction() Finding {
	const remedy = "CONFIG SET maxmemory-policy noeviction, and the same in the configuration file"
	policy := s["maxmemory_policy"]
	setting := "maxmemory-policy " + policy
	switch conn.ScopeOf(policy, s["maxmemory"]) {
	case conn.EvictsAll:
		message := setting + " can drop rows and index keys, so new tables and rows are refused"
		return Finding{Danger, "eviction", message, remedy + "; then relkey verify --repair"}
	case conn.EvictsExpiring:
		message := setting + " can drop the patterns' keys that expire, and rules out tables with expiry=redis"
		return Finding{Warning, "eviction", message, remedy}
	case conn.EvictsNothing:
	}
	if strings.HasPrefix(policy, "allkeys") {
		return Finding{Warning, "eviction", setting + " will drop rows and index keys once maxmemory is set", remedy}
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
		return Finding{
			Danger, "persistence", "the server's last write to disk failed",
			"see the server's log; free its disk or mend the directory's permissions",
		}
	case s["aof_enabled"] == "1":
		return Finding{Grade: OK, Check: "persistence", Message: "the append-only file is on"}
	case known && save == "":
		return Finding{Warning, "persistence", "nothing is saved, so a restart loses all tables", remedy}
	}
	return Finding{
		Warning, "persistence",
		"the append-only file is off, so a crash loses all writes since the last snapshot", remedy,
	}
}

package conn

import (
	"context"
	"embed"
	"sync"

	"github.com/redis/rueidis"
)

//go:embed lua/touch.lua
var luaFiles embed.FS

var touchScript = NewScript(MustLua(luaFiles, "lua/touch"))

// AwaitReplicas waits until the connected replicas of some primaries have all that was
// written before the call, on any connection. Each key names a primary, and must not
// exist. A replica is no reason to fail, so it gives up after five seconds, or on an error.
func (c *Conn) AwaitReplicas(ctx context.Context, absentKeys []string) {
	roles := make([]rueidis.Completed, len(absentKeys))
	for i, key := range absentKeys {
		roles[i] = c.B().Role().Build().SetSlot(key)
	}
	var waits sync.WaitGroup
	// A primary is known by its first replica, so that each is asked once.
	asked := map[string]bool{}
	for i, role := range pipeline(ctx, c.client, roles) {
		replicas := replicasIn(role)
		if len(replicas) == 0 || asked[replicas[0]] {
			continue
		}
		asked[replicas[0]] = true
		waits.Go(func() {
			client, release := c.client.Dedicate()
			defer release()
			touch := c.command(Call{Script: touchScript, Keys: absentKeys[i : i+1]}, true)
			all := confirmation{replicas: len(replicas), timeout: defaultWaitTimeout}
			_, _ = all.send(ctx, client, []rueidis.Completed{touch})
		})
	}
	waits.Wait()
}

// replicasIn returns the addresses in a primary's reply to ROLE, whose third part has
// a host, a port and an offset for each replica.
func replicasIn(role rueidis.RedisResult) (addresses []string) {
	parts, _ := role.ToArray()
	if len(parts) != 3 {
		return nil
	}
	replicas, _ := parts[2].ToArray()
	for _, replica := range replicas {
		if fields, _ := replica.AsStrSlice(); len(fields) == 3 {
			addresses = append(addresses, fields[0]+" "+fields[1])
		}
	}
	return addresses
}

package frontend

import (
	"net"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

// ID returns what CONNECTION_ID() gives.
func (s *Session) ID() uint32 { return s.client.ID }

// user returns the account, or with connected the user at the client's own address.
func (s *Session) user(connected bool) value.Value {
	user, host := sessionObjects{s}.Account()
	if address, _, err := net.SplitHostPort(s.client.Address); connected && err == nil {
		host = address
	}
	return value.Text(user + "@" + host)
}

func (s sessionObjects) Account() (user, host string) {
	if s.host == nil {
		return s.client.User, "localhost"
	}
	return s.client.User, "%"
}

func (s sessionObjects) Processes() []Process {
	if s.host == nil {
		return []Process{{Client: s.client, Database: s.Database(), Command: "Query", Since: time.Now()}}
	}
	return s.host.Processes()
}

func (s sessionObjects) Status() map[string]string {
	processes, running := s.Processes(), 0
	for _, p := range processes {
		if p.Command != "Sleep" {
			running++
		}
	}
	return map[string]string{
		"Uptime":            strconv.Itoa(int(time.Since(started).Seconds())),
		"Threads_connected": strconv.Itoa(len(processes)),
		"Threads_running":   strconv.Itoa(running),

		"Relkey_resident_bytes": strconv.FormatInt(s.engine.db.Resident().Budget().Used(), 10),
	}
}

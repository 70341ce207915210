package core

import (
	"net/url"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// cutParameter takes a parameter out of a URL, and leaves the rest as written. Its value
// is still escaped.
func cutParameter(rawURL, name string) (rest, escaped string) {
	base, query, _ := strings.Cut(rawURL, "?")
	var kept []string
	for parameter := range strings.SplitSeq(query, "&") {
		if text, found := strings.CutPrefix(parameter, name+"="); found {
			escaped = text
		} else {
			kept = append(kept, parameter)
		}
	}
	return strings.TrimSuffix(base+"?"+strings.Join(kept, "&"), "?"), escaped
}

// cutNamespace takes the parameter namespace out of a URL.
func cutNamespace(rawURL string) (rest, namespace string, err error) {
	rest, escaped := cutParameter(rawURL, "namespace")
	namespace, err = url.QueryUnescape(escaped)
	if err != nil {
		return "", "", fault.New(fault.ErrInvalid, "bad server URL: the parameter namespace is not validly escaped")
	}
	return rest, namespace, nil
}

// cutZone takes the parameter time_zone out of a URL. A plus sign needs no escape, and the
// name may have the quotes that MySQL's driver wants.
func cutZone(rawURL string) (string, value.Zone, error) {
	rest, escaped := cutParameter(rawURL, "time_zone")
	if escaped == "" {
		return rest, value.Zone{}, nil
	}
	name, _ := url.PathUnescape(escaped)
	zone, known := value.ParseZone(strings.Trim(name, "'"))
	if !known {
		return "", zone, fault.New(fault.ErrInvalid,
			"bad server URL: time_zone must be an offset such as +08:00, or a name such as Asia/Shanghai")
	}
	return rest, zone, nil
}

// Zone returns the time zone in which SQL sessions start.
func (db *DB) Zone() value.Zone { return db.zone }

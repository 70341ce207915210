package core

import (
	"cmp"
	"math"
	"net/url"
	"os"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/resident"
)

// Resident returns the namespace's resident tables.
func (db *DB) Resident() *resident.Tables { return db.catalog.Resident() }

// ResidentMemory returns the options that set the budget of resident rows, where 0 turns them off.
func ResidentMemory(o resident.Options, bytes int64) resident.Options {
	o.Memory = bytes
	if bytes == 0 {
		o.Mode = resident.Off
	}
	return o
}

// ParseSize reads a number of bytes, such as 512MB or 1GiB.
func ParseSize(text string) (bytes int64, ok bool) {
	n, err := humanize.ParseBytes(text)
	return int64(n), err == nil && n <= math.MaxInt64
}

// cutResident takes the parameters about resident rows out of a URL, and fills in what o leaves to them.
// The mode that is left open comes from the environment.
func cutResident(rawURL string, o resident.Options, oneShot bool) (string, resident.Options, error) {
	cut := func(name string) string {
		var escaped string
		rawURL, escaped = cutParameter(rawURL, name)
		text, err := url.PathUnescape(escaped)
		if err != nil {
			return escaped
		}
		return text
	}
	mode, size, adopted := cut("resident"), cut("resident_memory"), cut("resident_adopted")
	o.Mode = cmp.Or(o.Mode, resident.Mode(mode))
	if size != "" {
		bytes, ok := ParseSize(size)
		if !ok {
			return "", o, fault.New(fault.ErrInvalid, "bad server URL: resident_memory must be a size such as 512MB, or 0")
		}
		if o.Memory == 0 {
			o = ResidentMemory(o, bytes)
		}
	}
	asked, err := strconv.ParseBool(cmp.Or(adopted, "false"))
	if err != nil {
		return "", o, fault.New(fault.ErrInvalid, "bad server URL: resident_adopted must be true or false")
	}
	o.Adopted = o.Adopted || asked
	fallback := resident.Auto
	if oneShot && o.Memory == 0 {
		fallback = resident.Off
	}
	o.Mode = cmp.Or(o.Mode, resident.Mode(os.Getenv("RELKEY_RESIDENT")), fallback)
	if !slices.Contains([]resident.Mode{resident.Auto, resident.Always, resident.Off}, o.Mode) {
		return "", o, fault.New(fault.ErrInvalid, "the URL's parameter resident, and RELKEY_RESIDENT, must be auto, always or off")
	}
	return rawURL, o, nil
}

package expr

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// addressFunctions work on IP addresses and UUIDs, as text and as bytes.
var addressFunctions = map[string]function{
	"inet6_aton":     {1, 1, returning(bytesType, inet6Aton, asIs)},
	"inet6_ntoa":     {1, 1, returning(textType, inet6Ntoa, asIs)},
	"is_ipv4":        addressTest(addressOfText, netip.Addr.Is4),
	"is_ipv6":        addressTest(addressOfText, netip.Addr.Is6),
	"is_ipv4_mapped": addressTest(addressOfBytes, netip.Addr.Is4In6),
	"is_ipv4_compat": addressTest(addressOfBytes, isCompatible),

	"sys_guid": {0, 0, volatile(returning(textType, func(a args) value.Value {
		return value.Text(strings.ReplaceAll(randomUUID(a).String(), "-", ""))
	}))},
	"is_uuid": {1, 1, returning(intType, func(a args) value.Value {
		_, ok := uuidBytes(a.text(0))
		return value.Bool(ok)
	}, asIs)},
	"uuid_to_bin": {1, 2, returning(bytesType, uuidToBinary, asIs, asNumber)},
	"bin_to_uuid": {1, 2, returning(textType, binaryToUUID, asIs, asNumber)},
}

// addressOfText returns the zero Addr for what is no address. Unlike netip, it takes leading zeros.
func addressOfText(v value.Value) netip.Addr {
	text := v.String()
	if parts := strings.SplitN(text, ".", 5); len(parts) == 4 && !strings.Contains(text, ":") {
		var octets [4]byte
		for i, part := range parts {
			n, err := strconv.ParseUint(part, 10, 8)
			if err != nil || len(part) > 3 {
				return netip.Addr{}
			}
			octets[i] = byte(n)
		}
		return netip.AddrFrom4(octets)
	}
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		return netip.Addr{}
	}
	return address
}

func addressOfBytes(v value.Value) (address netip.Addr) {
	if v.Kind() == value.KindBytes {
		address, _ = netip.AddrFromSlice([]byte(v.String()))
	}
	return address
}

// addressTest builds a test that is false for NULL.
func addressTest(read func(value.Value) netip.Addr, test func(netip.Addr) bool) function {
	return function{1, 1, func(c *call) (*Compiled, error) {
		return applyTo(boolInfo(true), func(a args) value.Value { return value.Bool(test(read(a.v[0]))) }, c.args, true), nil
	}}
}

var compatibleAddresses = netip.MustParsePrefix("::/96")

func isCompatible(address netip.Addr) bool {
	return compatibleAddresses.Contains(address) && address.Compare(netip.IPv6Loopback()) > 0
}

func inet6Aton(a args) value.Value {
	if address := addressOfText(a.v[0]); address.IsValid() {
		return value.Bytes(string(address.AsSlice()))
	}
	return null
}

func inet6Ntoa(a args) value.Value {
	address := addressOfBytes(a.v[0])
	b, text := address.As16(), address.String()
	switch {
	case !address.IsValid():
		return null
	case isCompatible(address) && b[12]|b[13] != 0:
		return value.Text("::" + netip.AddrFrom4([4]byte(b[12:])).String())
	case address.Is6() && !strings.Contains(text, "::"):
		// MariaDB also shortens a single group of zeros.
		if before, after, found := strings.Cut(":"+text+":", ":0:"); found {
			text = strings.TrimPrefix(before, ":") + "::" + strings.TrimSuffix(after, ":")
		}
	}
	return value.Text(text)
}

// uuidBytes reads 32 digits, with no hyphens or the usual four, and with those perhaps in braces.
func uuidBytes(text string) (string, bool) {
	const hyphenated = 36
	if len(text) == hyphenated+2 && text[0] == '{' && text[hyphenated+1] == '}' {
		text = text[1 : hyphenated+1]
	}
	if len(text) == hyphenated && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' {
		text = strings.ReplaceAll(text, "-", "")
	}
	b, err := hex.DecodeString(text)
	return string(b), err == nil && len(b) == uuidSize
}

const uuidSize = 16

func (a args) notUUID() value.Value {
	const wrongValueForType = 1411
	return a.fail(fault.New(fault.ErrInvalid, "%s is not a UUID", a.v[0].Brief()).Numbered(wrongValueForType))
}

// uuidToBinary, if asked, puts the slow parts of the time first.
func uuidToBinary(a args) value.Value {
	b, ok := uuidBytes(a.text(0))
	switch {
	case !ok:
		return a.notUUID()
	case a.intOr(1, 0) != 0:
		b = b[6:8] + b[4:6] + b[:4] + b[8:]
	}
	return value.Bytes(b)
}

func binaryToUUID(a args) value.Value {
	b := a.text(0)
	switch {
	case len(b) != uuidSize:
		return a.notUUID()
	case a.intOr(1, 0) != 0:
		b = b[4:8] + b[2:4] + b[:2] + b[8:]
	}
	v, _ := value.Type{Base: value.TypeUUID}.Coerce(value.Bytes(b))
	return v
}

package expr

import (
	"bytes"
	"crypto/md5" //nolint:gosec // SQL's MD5 function
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // SQL's SHA1 function
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

var encodingFunctions = map[string]function{
	"ascii":       {1, 1, returning(intType, func(a args) value.Value { return integer(int((a.text(0) + "\x00")[0])) }, asIs)},
	"ord":         {1, 1, measuring(1, ord, asIs)},
	"char":        {1, many, char},
	"hex":         {1, 1, returning(textType, toHex, asIs)},
	"unhex":       {1, 1, returning(bytesType, fromHex, asIs)},
	"bin":         {1, 1, returning(textType, func(a args) value.Value { return convertBase(a.text(0), 10, 2) }, asIs)},
	"oct":         {1, 1, returning(textType, func(a args) value.Value { return convertBase(a.text(0), 10, 8) }, asIs)},
	"conv":        {3, 3, returning(textType, func(a args) value.Value { return convertBase(a.text(0), a.int(1), a.int(2)) }, asIs, asNumber)},
	"to_base64":   {1, 1, returning(textType, toBase64, asIs)},
	"from_base64": {1, 1, returning(bytesType, fromBase64, asIs)},
	"md5":         {1, 1, returning(textType, digest(md5.New), asIs)},
	"sha":         {1, 1, returning(textType, digest(sha1.New), asIs)},
	"sha1":        {1, 1, returning(textType, digest(sha1.New), asIs)},
	"sha2":        {2, 2, returning(textType, sha2, asIs, asNumber)},
	"inet_aton":   {1, 1, returning(unsignedType, inetAton, asIs)},
	"inet_ntoa":   {1, 1, returning(textType, inetNtoa, asNumber)},
	"uuid":        {0, 0, volatile(returning(value.Type{Base: value.TypeUUID}, randomUUID))},
	"uuid_v7":     {0, 0, volatile(returning(value.Type{Base: value.TypeUUID}, risingUUID))},
}

// volatile marks a function whose result differs from call to call.
func volatile(build builder) builder {
	return func(c *call) (*Compiled, error) {
		c.variables++
		return build(c)
	}
}

func ord(letters alphabet, a args) value.Value {
	n, _ := value.Bytes(a.text(0)[:letters.offset(a.text(0), 1)]).BigEndian()
	return value.Uint(n)
}

func char(c *call) (*Compiled, error) {
	return applyTo(Info{Type: bytesType, Derivation: DerivationLiteral}, func(a args) value.Value {
		var b []byte
		for _, v := range a.v {
			if !v.IsNull() {
				b = appendCharCode(b, v)
			}
		}
		return value.Bytes(string(b))
	}, c.prepared(asNumber), true), nil
}

func toHex(a args) value.Value {
	v := a.v[0]
	if !v.Kind().IsNumber() {
		return value.Text(fmt.Sprintf("%X", a.text(0)))
	}
	n, ok := v.Round(0).Integer()
	if !ok {
		n = value.Int(-1)
	}
	return value.Text(fmt.Sprintf("%X", n.Uint64()))
}

func fromHex(a args) value.Value {
	s := a.text(0)
	raw, err := hex.DecodeString(strings.Repeat("0", len(s)%2) + s)
	if err != nil {
		return null
	}
	return value.Bytes(string(raw))
}

// convertBase reads the leading digits of s. A negative base means a signed number.
func convertBase(s string, from, to int) value.Value {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyz"
	inBase, outBase := max(from, -from), max(to, -to)
	if s == "" || min(inBase, outBase) < 2 || max(inBase, outBase) > len(digits) {
		return null
	}
	s, negative := strings.CutPrefix(strings.ToLower(strings.TrimLeft(s, " \t\n")), "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	s = s[:len(s)-len(strings.TrimLeft(s, digits[:inBase]))]
	n, err := strconv.ParseUint(s, inBase, 64)
	switch {
	case from < 0 && negative:
		n = -min(n, 1<<63)
	case from < 0:
		n = min(n, 1<<63-1)
	case negative && err == nil:
		n = -n
	}
	if to < 0 {
		return value.Text(strings.ToUpper(strconv.FormatInt(int64(n), outBase)))
	}
	return value.Text(strings.ToUpper(strconv.FormatUint(n, outBase)))
}

func toBase64(a args) value.Value {
	const lineLength = 76
	lines := slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(a.text(0))), lineLength)
	return value.Text(string(bytes.Join(slices.Collect(lines), []byte("\n"))))
}

func fromBase64(a args) value.Value {
	raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(a.text(0)), ""))
	if err != nil {
		return a.warnAs(fault.BadBase64, "%s is not base64", a.v[0].Brief())
	}
	return value.Bytes(string(raw))
}

func digest(newHash func() hash.Hash) operation {
	return func(a args) value.Value {
		h := newHash()
		h.Write([]byte(a.text(0)))
		return value.Text(hex.EncodeToString(h.Sum(nil)))
	}
}

var sha2Hashes = map[int]func() hash.Hash{0: sha256.New, 224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}

func sha2(a args) value.Value {
	if newHash, ok := sha2Hashes[a.int(1)]; ok {
		return digest(newHash)(a)
	}
	const wrongParameters = 1583
	warning := fault.New(fault.ErrInvalid, "SHA2 has no digest of %s bits", a.v[1].Brief())
	a.env.Report(fault.LevelWarning, warning.Numbered(wrongParameters))
	return null
}

// inetAton also reads short forms, in which the last part is the last byte.
func inetAton(a args) value.Value {
	parts := strings.SplitN(a.text(0), ".", 4)
	var address uint64
	for i, part := range parts {
		last := i == len(parts)-1
		if !last {
			part = "0" + part
		}
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil {
			return null
		}
		if !last {
			n <<= 8 * (3 - i)
		}
		address |= n
	}
	return value.Uint(address)
}

func inetNtoa(a args) value.Value {
	n := uint64(a.v[0].Int64())
	if n>>32 != 0 {
		return null
	}
	return value.Text(netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(n)))).String())
}

// randomUUID gives version 4, where MariaDB's version 1 would reveal a MAC address.
func randomUUID(args) value.Value {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0F|0x40, b[8]&0x3F|0x80
	v, _ := value.Type{Base: value.TypeUUID}.Coerce(value.Bytes(string(b[:])))
	return v
}

// risingUUID gives version 7, which starts with the time. Each is greater than the process's last.
func risingUUID(a args) value.Value {
	id, err := uuid.NewV7()
	if err != nil {
		return a.fail(err)
	}
	return value.Text(id.String())
}

package expr

import (
	"bytes"
	"compress/zlib"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // SQL's PASSWORD function
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// cipherFunctions encrypt, compress and check bytes.
var cipherFunctions = map[string]function{
	"aes_encrypt":         {2, 2, returning(bytesType, aesEncrypt, asIs)},
	"aes_decrypt":         {2, 2, returning(bytesType, aesDecrypt, asIs)},
	"compress":            {1, 1, returning(bytesType, compress, asIs)},
	"uncompress":          {1, 1, returning(bytesType, uncompress, asIs)},
	"uncompressed_length": {1, 1, returning(intType, uncompressedLength, asIs)},
	"crc32":               {1, 2, checksum(crc32.IEEE)},
	"crc32c":              {1, 2, checksum(crc32.Castagnoli)},
	"password":            {1, 1, password},
	"random_bytes":        {1, 1, volatile(returning(bytesType, randomBytes, asNumber))},
}

// aesCipher folds a key of any length into 128 bits, as MySQL does.
func aesCipher(key string) cipher.Block {
	var folded [aes.BlockSize]byte
	for i := range len(key) {
		folded[i%len(folded)] ^= key[i]
	}
	block, _ := aes.NewCipher(folded[:]) // The size is a valid one.
	return block
}

// aesEncrypt uses MariaDB's one mode: ECB, with PKCS #7 padding.
func aesEncrypt(a args) value.Value {
	data, block := []byte(a.text(0)), aesCipher(a.text(1))
	padding := aes.BlockSize - len(data)%aes.BlockSize
	data = append(data, bytes.Repeat([]byte{byte(padding)}, padding)...)
	for part := range slices.Chunk(data, aes.BlockSize) {
		block.Encrypt(part, part)
	}
	return value.Bytes(string(data))
}

func aesDecrypt(a args) value.Value {
	data, block := []byte(a.text(0)), aesCipher(a.text(1))
	if len(data) == 0 || len(data)%aes.BlockSize != 0 {
		return null
	}
	for part := range slices.Chunk(data, aes.BlockSize) {
		block.Decrypt(part, part)
	}
	last := data[len(data)-1:]
	plain, padded := bytes.CutSuffix(data, bytes.Repeat(last, int(last[0])))
	if !padded || last[0] == 0 || last[0] > aes.BlockSize {
		return null
	}
	return value.Bytes(string(plain))
}

// Compressed text starts with its length, in the low 30 bits of four bytes.
const (
	lengthSize = 4
	lengthMask = 1<<30 - 1
)

func compress(a args) value.Value {
	text := a.text(0)
	if text == "" {
		return a.v[0]
	}
	packed := bytes.NewBuffer(binary.LittleEndian.AppendUint32(nil, uint32(len(text))))
	w := zlib.NewWriter(packed)
	_, _ = io.WriteString(w, text) // A buffer takes everything.
	_ = w.Close()
	// The point keeps a CHAR column from trimming a last space.
	return value.Bytes(packed.String() + keyword(bytes.HasSuffix(packed.Bytes(), []byte(" ")), "."))
}

func uncompressedLength(a args) value.Value {
	switch text := a.text(0); {
	case text == "":
		return integer(0)
	case len(text) > lengthSize:
		return integer(int(binary.LittleEndian.Uint32([]byte(text[:lengthSize])) & lengthMask))
	}
	return a.notCompressed()
}

func (a args) notCompressed() value.Value { return a.warn("%s is not compressed data", a.v[0].Brief()) }

func uncompress(a args) value.Value {
	length := uncompressedLength(a)
	switch {
	case length.IsNull():
		return null
	case a.text(0) == "":
		return a.v[0]
	case length.Int64() > value.MaxSize:
		return a.notCompressed()
	}
	r, err := zlib.NewReader(strings.NewReader(a.text(0)[lengthSize:]))
	if err != nil {
		return a.notCompressed()
	}
	plain, err := io.ReadAll(io.LimitReader(r, length.Int64()+1))
	if err != nil || int64(len(plain)) > length.Int64() {
		return a.notCompressed()
	}
	return value.Bytes(string(plain))
}

// checksum builds a CRC. With two arguments, it goes on from the first.
func checksum(polynomial uint32) builder {
	return returning(unsignedType, func(a args) value.Value {
		var sum uint32
		if a.has(1) {
			sum = uint32(a.v[0].Int64())
		}
		return value.Uint(uint64(crc32.Update(sum, crc32.MakeTable(polynomial), []byte(a.text(len(a.v)-1)))))
	}, asIs)
}

func password(c *call) (*Compiled, error) {
	return applyTo(Info{Type: textType, Derivation: DerivationLiteral}, func(a args) value.Value {
		if a.v[0].IsNull() || a.text(0) == "" {
			return value.Text("")
		}
		once := sha1.Sum([]byte(a.text(0)))                      //nolint:gosec // It is defined so.
		return value.Text(fmt.Sprintf("*%X", sha1.Sum(once[:]))) //nolint:gosec // It is defined so.
	}, c.args, true), nil
}

func randomBytes(a args) value.Value {
	const most = 1024
	if a.int(0) < 0 || a.int(0) > most {
		return null
	}
	b := make([]byte, a.int(0))
	_, _ = rand.Read(b) // It never fails.
	return value.Bytes(string(b))
}

package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/relkey/relkey/internal/base/fault"
)

// compressedExtensions are those that follow the extension of a file's format.
var compressedExtensions = []string{".gz", ".bz2", ".xz", ".zst", ".zstd"}

// IsCompressed reports whether a file's name is that of a compressed file or an archive.
func IsCompressed(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".zip" || slices.Contains(compressedExtensions, extension)
}

// maxWindow bounds how much of its output a decompressor keeps. It is enough
// for every preset of xz and zstd.
const maxWindow = 128 << 20

var errWindow = fault.New(fault.ErrLimit,
	"decompressing takes more than %d MiB of memory; unpack the file first, or pipe it to: relkey import -", maxWindow>>20)

// decompress returns r itself if it is not compressed. Every format is read as
// a stream, so memory does not grow with what a file expands to.
func decompress(r *bufio.Reader) (*bufio.Reader, error) {
	head, err := peek(r)
	if err != nil {
		return nil, err
	}
	var plain io.Reader
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		plain, err = gzip.NewReader(r)
	case bytes.HasPrefix(head, []byte("BZh")) && len(head) > 10 && string(head[4:10]) == "1AY&SY":
		plain = bzip2.NewReader(r)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")):
		// Without concurrency the decoder starts no goroutine, and needs no Close.
		plain, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		plain, err = newXZ(r)
	default:
		return r, nil
	}
	if err != nil {
		return nil, damagedArchive(err)
	}
	return bufio.NewReaderSize(unpacked{plain}, headSize), nil
}

// unpacked words the errors of a decompressor.
type unpacked struct{ io.Reader }

func (u unpacked) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedArchive(err)
	}
	return n, err
}

func damagedArchive(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fault.New(fault.ErrInvalid, "the compressed file is truncated")
	case errors.Is(err, errWindow), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errWindow
	}
	return fmt.Errorf("decompressing: %w", err)
}

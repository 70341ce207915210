// Package scratch makes the temporary files of an import.
package scratch

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"os"
)

// File is a temporary file. Where an open file can be unlinked it has no name,
// so a killed import leaves nothing behind. Its content is encrypted by a key that stays in
// memory, since a workbook's texts and a piped archive come here with their excluded columns.
type File struct {
	file   *os.File
	key    cipher.Block
	writer io.Writer
	// linked says that the file still has a name, which Close must remove.
	linked bool
}

// New makes an empty file.
func New() (*File, error) {
	secret := make([]byte, 16)
	_, _ = rand.Read(secret) // It never fails.
	key, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "relkey-import-")
	if err != nil {
		return nil, explain(err)
	}
	f := &File{file: file, key: key, linked: os.Remove(file.Name()) != nil}
	f.writer = cipher.StreamWriter{S: f.keyStream(0), W: file}
	return f, nil
}

// keyStream returns what encrypts the file from an offset on.
func (f *File) keyStream(offset int64) cipher.Stream {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(f.key, counter[:])
	stream.XORKeyStream(skipped[:], skipped[:offset%aes.BlockSize])
	return stream
}

// Write appends to the file.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.writer.Write(p)
	return n, explain(err)
}

// ReadAt reads what has been written.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if n > 0 {
		f.keyStream(offset).XORKeyStream(p[:n], p[:n])
	}
	return n, err
}

// Close removes the file.
func (f *File) Close() error {
	err := f.file.Close()
	if f.linked {
		return os.Remove(f.file.Name())
	}
	return err
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("keeping rows in a temporary file (TMPDIR sets the folder): %w", err)
}

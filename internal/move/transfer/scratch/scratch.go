// Package scratch makes the temporary files of an import.
package scratch

import (
	"fmt"
	"os"
)

// File is a temporary file. Where an open file can be unlinked it has no name,
// so a killed import leaves nothing behind.
type File struct {
	file *os.File
	// linked says that the file still has a name, which Close must remove.
	linked bool
}

// New makes an empty file.
func New() (*File, error) {
	file, err := os.CreateTemp("", "relkey-import-")
	if err != nil {
		return nil, explain(err)
	}
	return &File{file: file, linked: os.Remove(file.Name()) != nil}, nil
}

// Write appends to the file.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, explain(err)
}

// ReadAt reads what has been written.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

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

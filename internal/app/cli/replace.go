package cli

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// A file is drafted in a folder of its own, beside a lock that its writer holds.
const (
	draftPrefix = "relkey-unfinished-"
	draftName   = "draft"
	draftLock   = "lock"
)

// replaceFile writes a file that takes the place of the one at path only when it is whole.
//
//nolint:gosec // The path is the one that the user has named.
func replaceFile(path string, write func(io.Writer) error) error {
	removeAbandonedDrafts(filepath.Dir(path))
	folder, err := os.MkdirTemp(filepath.Dir(path), draftPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	lock := flock.New(filepath.Join(folder, draftLock))
	defer lock.Close()
	_ = lock.Lock() // Where there are no locks, no other process gets one either.
	file, err := os.OpenFile(filepath.Join(folder, draftName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// removeAbandonedDrafts removes what killed writers have left in a folder, as far as it may.
//
//nolint:gosec // The folder is the one that the user has named.
func removeAbandonedDrafts(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), draftPrefix) {
			continue
		}
		// A writer has its lock before it makes its draft.
		folder := filepath.Join(parent, entry.Name())
		if _, err := os.Stat(filepath.Join(folder, draftName)); err != nil {
			continue
		}
		lock := flock.New(filepath.Join(folder, draftLock))
		free, _ := lock.TryLock()
		_ = lock.Close()
		if free {
			_ = os.RemoveAll(folder)
		}
	}
}

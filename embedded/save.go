package embedded

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// slack is the size up to which rewriting a file costs about as much as one sync.
const slack = 256 << 10

const ownerWrites = 0o200

// Save appends a record if any key differs from the file. If that fails, memory
// goes back to what the file holds.
func (f *fileEngine) Save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.unsaved) == 0 {
		return nil
	}
	defer func() { f.unsaved = changes{} }()
	record, err := f.record()
	if err == nil && record != nil {
		err = f.append(record)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%w; the write is undone", f.failure("save", err)), f.restoreAll(maps.Keys(f.unsaved)))
	}
	if err := f.saved.apply(record); err != nil {
		return err
	}
	if f.end.size > f.checkAt {
		f.compact()
	}
	return nil
}

// record returns the unsaved changes as one transaction, or nil if there are none.
func (f *fileEngine) record() (record []byte, err error) {
	record = appendCommand(nil, "MULTI")
	empty := len(record)
	for _, key := range slices.Sorted(maps.Keys(f.unsaved)) {
		record, err = f.appendDifference(record, key, f.saved[key], f.unsaved[key])
		if err != nil {
			return nil, err
		}
	}
	if len(record) == empty {
		return nil, nil
	}
	return appendCommand(record, "EXEC"), nil
}

// append puts a record on disk, or leaves the file's content as it was.
func (f *fileEngine) append(record []byte) error {
	file, err := f.openEnd()
	if err != nil {
		return err
	}
	defer file.Close()
	sum := checksum(f.end.checksum, record)
	_, err = file.WriteAt(append(record, sum...), f.end.size)
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		// The record may be whole, and must not come back.
		if cmp.Or(file.Truncate(f.end.size), file.Sync()) != nil {
			_ = f.rewrite()
			return err
		}
	} else {
		f.end = ending{f.end.size + int64(len(record)+len(sum)), sum}
		f.tidy = false
		// The record counts without this, which the next sync takes along.
		_, _ = file.WriteAt([]byte(lengthCommand(f.end.size)), int64(len(header)))
	}
	f.seen, _ = file.Stat() // Without it, the next save rewrites the file.
	return err
}

// appendable is false if the file is absent, read-only or of format 1, ends in a torn record, has been
// changed by another program, or has a hard link, which has a lock of its own.
func (f *fileEngine) appendable() bool {
	info, err := os.Stat(f.path)
	untouched := err == nil && f.seen != nil && os.SameFile(info, f.seen) && info.ModTime().Equal(f.seen.ModTime())
	return untouched && info.Size() == f.end.size && f.end.checksum != "" && info.Mode()&ownerWrites != 0 && !hasOtherNames(info)
}

// openEnd opens the file for a record, after rewriting it if it must.
func (f *fileEngine) openEnd() (*os.File, error) {
	if f.readOnly != nil {
		return nil, f.readOnly
	}
	if f.appendable() {
		if file, err := os.OpenFile(f.path, os.O_WRONLY, 0); err == nil {
			return file, nil
		}
	}
	if err := f.rewrite(); err != nil {
		return nil, err
	}
	return os.OpenFile(f.path, os.O_WRONLY, 0)
}

// compact rewrites the file if most of it is outdated. It then waits for the file
// to grow by half, so that on average a write pays for a few times its own bytes.
func (f *fileEngine) compact() {
	if f.end.size > 2*f.saved.size() {
		_ = f.rewrite() // The file is whole without it.
	}
	f.checkAt = f.end.size + max(f.end.size/2, slack)
}

// rewrite replaces the file with a snapshot of the saved keys.
func (f *fileEngine) rewrite() error {
	if info, err := os.Stat(f.path); err == nil {
		f.mode = info.Mode().Perm()
	}
	if f.mode&ownerWrites == 0 { // A rename would pass over the protection.
		return errors.New("the file is read-only")
	}
	// The lock makes one fixed name safe, so crashes leave one stray file at most.
	temporary := f.path + ".saving"
	_ = os.Remove(temporary)
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return err
	}
	end, err := f.writeSnapshot(file)
	err = cmp.Or(err, file.Chmod(f.mode), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(temporary, f.path)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return err
	}
	// No record goes to the new file until its name is on disk.
	f.end, f.seen, f.tidy = end, nil, true
	if err := syncDirectory(filepath.Dir(f.path)); err != nil {
		return err
	}
	f.seen, err = os.Stat(f.path)
	return err
}

func (f *fileEngine) writeSnapshot(file *os.File) (ending, error) {
	maps.DeleteFunc(f.saved, func(_ string, c *content) bool { return c.expired(f.now) })
	sum := sha256.New()
	sum.Write([]byte(header))
	out := bufio.NewWriterSize(file, 64<<10)
	_, _ = out.WriteString(header + lengthCommand(0)) // Flush reports the first error.
	var commands []byte
	for _, key := range slices.Sorted(maps.Keys(f.saved)) {
		commands = f.saved[key].appendTo(commands[:0], key)
		sum.Write(commands)
		_, _ = out.Write(commands)
	}
	last := checksumCommand(sum.Sum(nil))
	_, _ = out.WriteString(last)
	if err := out.Flush(); err != nil {
		return ending{}, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = file.WriteAt([]byte(lengthCommand(size)), int64(len(header)))
	}
	return ending{size, last}, err
}

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It has no such call.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}

package embedded

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/relkey/relkey/internal/base/fault"
)

// lockWait lets short commands that start together take turns.
const lockWait = 3 * time.Second

// fileEngine is an engine with a file.
type fileEngine struct {
	*engine
	// name is the path as given, for messages; path is absolute, with links followed.
	name, path string
	mode       fs.FileMode
	lock       *flock.Flock
	// saved has each key's commands as they stand in the file.
	saved map[string]string
}

func openFile(ctx context.Context, name string) (*fileEngine, error) {
	if name == "" {
		return nil, fault.New(fault.ErrInvalid, "bad server URL: a path must follow file:")
	}
	f := &fileEngine{name: name, mode: 0o600, saved: map[string]string{}}
	err := f.locate()
	if err == nil {
		err = f.acquire(ctx)
	}
	if err != nil {
		return nil, f.failure("open", err)
	}
	f.engine, err = newEngine()
	if err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	if err := f.load(); err != nil {
		return nil, errors.Join(f.failure("open", err), f.Close())
	}
	return f, nil
}

// failure names the file once, and not its helper files.
func (f *fileEngine) failure(verb string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, f.name, err)
}

// locate follows links, so that all names of a file share one lock, and a save
// does not replace a link.
func (f *fileEngine) locate() (err error) {
	f.path, err = filepath.Abs(f.name)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	f.path, err = filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fault.New(fault.ErrInvalid, "it is not a regular file")
	}
	f.mode = info.Mode().Perm()
	return nil
}

// acquire locks a file beside the data, which itself is replaced by each save.
func (f *fileEngine) acquire(ctx context.Context) error {
	f.lock = flock.New(f.path + ".lock")
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	_, err := f.lock.TryLockContext(waiting, 10*time.Millisecond)
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.ErrConflict, "it is open elsewhere; to share data between programs, use a Redis server")
	}
	return err
}

func (f *fileEngine) load() error {
	text, err := f.read()
	if err != nil {
		return err
	}
	f.tick()
	commands := map[string][]string{}
	if err := f.replay(text, func(key, command string) { commands[key] = append(commands[key], command) }); err != nil {
		return damaged(err)
	}
	f.settle()
	for key, parts := range commands {
		if f.redis.Exists(key) {
			f.saved[key] = strings.Join(parts, "")
		}
	}
	f.unsaved = map[string]bool{}
	return nil
}

// read returns the file's commands, or none if there is no file yet.
func (f *fileEngine) read() (string, error) {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	// Some other file, however large, is turned away by its first bytes.
	in := bufio.NewReader(file)
	switch start, _ := in.Peek(len(header)); {
	case len(start) == 0:
		return "", fault.New(fault.ErrDamaged, "the file is empty; remove it to start a new database")
	case strings.HasPrefix(header, string(start)):
	case strings.Contains(string(start), formatName):
		return "", damaged(errors.New(
			"its header was changed, as by a program that converts line ends, or is from a later relkey"))
	default:
		return "", fault.New(fault.ErrDamaged, "it is not a relkey database; the file is left as it is")
	}
	data, err := io.ReadAll(in)
	if err != nil {
		return "", err
	}
	text, err := body(data)
	if err != nil {
		return "", damaged(err)
	}
	return text, nil
}

func damaged(reason error) error {
	return fault.New(fault.ErrDamaged, "%v; the file is left as it is", reason)
}

// Save writes the file if any key differs from it. If that fails, memory goes
// back to what the file holds.
func (f *fileEngine) Save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := map[string]string{}
	err := f.encodeUnsaved(before)
	replaced := false
	if err == nil && len(before) > 0 {
		replaced, err = f.write()
	}
	if err != nil {
		err = errors.Join(fmt.Errorf("%w; the write is undone", f.failure("save", err)), f.revert(before))
		if replaced {
			_, _ = f.write() // The rename worked and its sync did not: put the old content back.
		}
	}
	f.unsaved = map[string]bool{}
	return err
}

// encodeUnsaved brings saved up to date, and keeps what it replaces in before.
func (f *fileEngine) encodeUnsaved(before map[string]string) error {
	for key := range f.unsaved {
		text, err := f.encode(key)
		if err != nil {
			return err
		}
		if text != f.saved[key] {
			before[key] = f.saved[key]
			f.setSaved(key, text)
		}
	}
	return nil
}

func (f *fileEngine) setSaved(key, text string) {
	if text == "" {
		delete(f.saved, key)
	} else {
		f.saved[key] = text
	}
}

func (f *fileEngine) revert(before map[string]string) error {
	for key, text := range before {
		f.setSaved(key, text)
	}
	f.tick()
	defer f.settle()
	for key := range f.unsaved {
		f.do([]string{"DEL", key})
		if err := f.replay(f.saved[key], func(string, string) {}); err != nil {
			return err
		}
	}
	return nil
}

// write replaces the file with the saved keys, and reports whether it got as far
// as the rename.
func (f *fileEngine) write() (replaced bool, err error) {
	if f.mode&0o200 == 0 { // A rename would pass over the protection.
		return false, errors.New("the file is read-only")
	}
	// The lock makes one fixed name safe, so crashes leave one stray file at most.
	temporary := f.path + ".saving"
	_ = os.Remove(temporary)
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return false, err
	}
	err = cmp.Or(f.writeTo(file), file.Chmod(f.mode), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(temporary, f.path)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return false, err
	}
	return true, syncDirectory(filepath.Dir(f.path))
}

func (f *fileEngine) writeTo(file io.Writer) error {
	sum := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(file, sum), 64<<10)
	_, _ = out.WriteString(header) // Flush reports the first error.
	for _, key := range slices.Sorted(maps.Keys(f.saved)) {
		_, _ = out.WriteString(f.saved[key])
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(file, trailer(sum.Sum(nil)))
	return err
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

// Close stops the engine and frees the file.
func (f *fileEngine) Close() error {
	return errors.Join(f.engine.Close(), f.lock.Close())
}

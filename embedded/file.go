package embedded

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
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
	// readOnly, if set, says why nothing can be saved.
	readOnly error

	saved keyspace
	end   ending
	// seen is the file as this engine has last read or written it.
	seen fs.FileInfo
	// tidy says that this engine has appended nothing since it opened or rewrote the file.
	tidy bool
	// checkAt is the size beyond which compacting is next considered.
	checkAt int64
}

func openFile(ctx context.Context, name string) (*fileEngine, error) {
	if name == "" {
		return nil, fault.New(fault.ErrInvalid, "bad server URL: a path must follow file:")
	}
	f := &fileEngine{name: name, mode: 0o600, saved: keyspace{}, tidy: true}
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
	f.unsaved, f.checkAt = changes{}, max(f.end.size, slack)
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
	return nil
}

// acquire locks a file beside the data, which itself is replaced when it is compacted.
// Where that is not allowed, the data is only read. That needs no lock, since a
// writer changes no record once it is whole.
func (f *fileEngine) acquire(ctx context.Context) error {
	f.lock = flock.New(f.path + ".lock")
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	_, err := f.lock.TryLockContext(waiting, 10*time.Millisecond)
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.ErrConflict, "it is open elsewhere; to share data between programs, use a Redis server")
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		if _, absent := os.Stat(f.path); absent == nil {
			f.readOnly = errors.New("its folder or its lock file is read-only")
			return nil
		}
	}
	return err
}

func (f *fileEngine) load() error {
	data, err := f.read()
	if err != nil || data == nil {
		return err
	}
	f.end, err = parse(data, f.saved)
	if err == nil {
		err = f.restoreAll(maps.Keys(f.saved))
	}
	if err != nil {
		return damaged(err)
	}
	// A torn record would keep redis-cli waiting for its end.
	if f.end.size < int64(len(data)) && f.readOnly == nil {
		_ = f.rewrite() // The first save tries again.
	}
	return nil
}

// restoreAll gives keys their saved content.
func (f *fileEngine) restoreAll(keys iter.Seq[string]) error {
	f.tick()
	for key := range keys {
		if err := f.restore(key, f.saved[key]); err != nil {
			return err
		}
	}
	return nil
}

// read returns the file's bytes, or nil if there is no file yet.
func (f *fileEngine) read() ([]byte, error) {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f.seen, err = file.Stat()
	if err != nil {
		return nil, err
	}
	// Some other file, however large, is turned away by its first bytes.
	in := bufio.NewReader(file)
	switch start, _ := in.Peek(len(header)); {
	case len(start) == 0:
		return nil, fault.New(fault.ErrDamaged, "the file is empty; remove it to start a new database")
	case strings.HasPrefix(header, string(start)), strings.HasPrefix(firstHeader, string(start)):
		return io.ReadAll(in)
	case strings.Contains(string(start), formatName):
		return nil, damaged(errors.New(
			"its header was changed, as by a program that converts line ends, or is from a later relkey"))
	}
	return nil, fault.New(fault.ErrDamaged, "it is not a relkey database; the file is left as it is")
}

func damaged(reason error) error {
	return fault.New(fault.ErrDamaged, "%v; the file is left as it is", reason)
}

// Close stops the engine and frees the file. A small file is compacted, so that it keeps no deleted values.
func (f *fileEngine) Close() error {
	err := f.engine.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.tidy && f.appendable() && f.saved.size() <= slack {
		_ = f.rewrite() // The file is whole without it.
	}
	return errors.Join(err, f.lock.Close())
}

package transfer

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"sync"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// shownBadRows is how many bad rows the summary explains.
const shownBadRows = 20

// badRows sets rows aside, in their source's format, so that the file can be
// corrected and imported in turn. It is safe for concurrent use.
type badRows struct {
	path   string
	dryRun bool

	mu sync.Mutex
	// file is created for the first bad row.
	file    *os.File
	out     *bufio.Writer
	heading string
	count   int64
	causes  []string
}

func newBadRows(opts Options, sources []string) (*badRows, error) {
	if target, err := os.Stat(opts.SkipBad); err == nil {
		for _, source := range sources {
			if info, err := os.Stat(source); err == nil && os.SameFile(info, target) {
				return nil, fault.New(fault.ErrInvalid, "--skip-bad would overwrite the source %s", source)
			}
		}
	}
	return &badRows{path: opts.SkipBad, dryRun: opts.DryRun}, nil
}

// reject returns the row's error, unless it can be set aside.
func (b *badRows) reject(bad *stage.RowError) error {
	if !bad.Shape.Numbered {
		bad.Err = adviseEncoding(bad.Err)
	}
	if b.path == "" {
		return fmt.Errorf("%w (--skip-bad FILE sets it aside)", bad)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.count++; b.count <= shownBadRows {
		b.causes = append(b.causes, "bad row: "+bad.Error())
	}
	if b.dryRun {
		return nil
	}
	if b.file == nil {
		file, err := os.Create(b.path)
		if err != nil {
			return fmt.Errorf("--skip-bad: %w", err)
		}
		b.file, b.out = file, bufio.NewWriter(file)
	}
	text := bad.Text + "\n"
	if heading := bad.Shape.Heading; heading != b.heading && heading != "" {
		b.heading, text = heading, heading+"\n"+text
	}
	_, err := b.out.WriteString(text)
	return err
}

// flush writes the rows out. It comes before the import takes effect without them.
func (b *badRows) flush() error {
	if b.file == nil {
		return nil
	}
	return b.out.Flush()
}

// close ends the file. After an import with no bad row, one that an earlier run left is emptied.
func (b *badRows) close(imported bool) error {
	if b.file != nil {
		return cmp.Or(b.flush(), b.file.Close())
	}
	if info, err := os.Stat(b.path); err == nil && info.Mode().IsRegular() && imported && !b.dryRun {
		return os.Truncate(b.path, 0)
	}
	return nil
}

func (b *badRows) notes() []string {
	if b.count > shownBadRows {
		return append(b.causes, fmt.Sprintf("%d more bad rows are not listed", b.count-shownBadRows))
	}
	return b.causes
}

package transfer

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/mysql"
	"github.com/relkey/relkey/internal/move/transfer/postgres"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
	"github.com/relkey/relkey/internal/move/transfer/sqlite"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// readers keep their state from file to file, since a schema and its rows may come apart.
type readers struct {
	// mysql and work are nil until the first dump of MySQL.
	mysql    *mysql.Reader
	work     *workspace
	postgres *postgres.Reader
	sheets   *sheet.Reader
	// dialect is that of the last dump.
	dialect   input.Format
	sawSheets bool
}

var sheetReuse = map[Mode]sheet.Reuse{Append: sheet.Always, Upsert: sheet.Always, Replace: sheet.IfSame}

func (im *importer) read(ctx context.Context, sources []string) error {
	im.Sheet.AllowIncomplete = im.AllowIncomplete
	r := &readers{
		postgres: postgres.NewReader(im.set),
		sheets:   sheet.NewReader(im.set, im.Sheet, sheetReuse[im.Existing]),
	}
	defer r.close()
	for _, source := range sources {
		if err := im.readSource(ctx, r, source); err != nil {
			return stage.At(SourceName(source), err)
		}
	}
	if err := r.finish(ctx); err != nil {
		return err
	}
	im.ranStatements = r.work != nil && len(r.work.held) > 0
	if !r.sawSheets && (im.Sheet.Table != "" || im.Sheet.Declares()) {
		return fault.New(fault.ErrInvalid, "--table, --pk, --unique, --index and --type are for CSV, JSON and xlsx files; --tables picks tables from a dump or a database")
	}
	return cmp.Or(im.set.CheckFilter(), im.set.Narrow(), im.set.CheckChoice())
}

func (r *readers) finish(ctx context.Context) error {
	r.postgres.Finish()
	if err := r.sheets.Finish(); err != nil || r.mysql == nil {
		return err
	}
	err := r.work.release(ctx)
	r.mysql.Finish()
	return err
}

func (r *readers) close() {
	if r.work != nil {
		r.mysql.Close()
		_ = r.work.db.Close() // It is only memory.
	}
}

func (im *importer) readMySQL(ctx context.Context, r *readers, file *input.File) (unfinished bool, err error) {
	if r.mysql == nil {
		r.work, err = im.openWorkspace(ctx)
		if err != nil {
			return false, err
		}
		r.mysql = mysql.NewReader(im.set, r.work)
	}
	err = r.work.bounded(ctx, func(ctx context.Context) (err error) {
		unfinished, err = r.mysql.Read(ctx, file)
		return err
	})
	return unfinished, err
}

var address = regexp.MustCompile(`(?s)^([a-zA-Z][a-zA-Z0-9+]+)://(?:.*@)?([^?]*)`)

// SourceName returns how messages call a source. A URL loses its user, password and parameters.
func SourceName(source string) string {
	if source == input.Stdin {
		return "standard input"
	}
	parts := address.FindStringSubmatch(source)
	switch {
	case parts == nil:
		return source
	case strings.Contains(strings.ToLower(source), "password="):
		// It may hold an @, which would pass for the end of the user's name.
		return parts[1] + "://..."
	}
	return parts[1] + "://" + parts[2]
}

func (im *importer) readSource(ctx context.Context, r *readers, source string) error {
	name, rows := SourceName(source), int64(0)
	tick := func() error {
		if rows++; rows%1024 != 0 {
			return nil
		}
		return im.report(ctx, Progress{Step: "reading " + name, Done: rows})
	}
	switch scheme, rest, _ := strings.Cut(source, ":"); {
	case scheme == "sqlite" && rest != "":
		return sqlite.ReadFile(ctx, im.set, strings.TrimPrefix(rest, "//"), tick)
	case !address.MatchString(source):
		return im.readFile(ctx, r, source, tick)
	case scheme == "mysql" || scheme == "mariadb":
		return mysql.ReadServer(ctx, im.set, source, name, tick)
	case scheme == "postgres" || scheme == "postgresql":
		return postgres.ReadServer(ctx, im.set, source, name, tick)
	}
	return fault.New(fault.ErrUnsupported, "import reads files and mysql://, postgres:// and sqlite: URLs; pipe a download to: relkey import -")
}

func (im *importer) readFile(ctx context.Context, r *readers, path string, tick func() error) error {
	file, err := input.Open(path, im.inputOptions(ctx, r, SourceName(path)))
	if err != nil {
		return err
	}
	defer file.Close()
	switch file.Format {
	case input.SQLite:
		return sqlite.ReadFile(ctx, im.set, path, tick)
	case input.Zip:
		return im.readArchive(ctx, r, file, tick)
	}
	return im.readContent(ctx, r, file, tick)
}

func (im *importer) inputOptions(ctx context.Context, r *readers, name string) input.Options {
	return input.Options{
		Format: im.Format, Encoding: im.Encoding, Dialect: r.dialect, Stdin: im.Stdin,
		Progress: func(done, total int64) error {
			return im.report(ctx, Progress{Step: "reading " + name, Done: done, Total: total, Bytes: true})
		},
	}
}

// readArchive reads the files of a zip archive as if each were named.
func (im *importer) readArchive(ctx context.Context, r *readers, archive *input.File, tick func() error) error {
	members, others := archive.Members()
	if len(members) == 0 {
		return fault.New(fault.ErrInvalid, "the archive has no SQL, CSV, JSON or xlsx file")
	}
	for _, name := range others {
		im.set.Skip("file in an archive", name)
	}
	for _, member := range members {
		name := input.MemberName(member)
		file, err := archive.OpenMember(member, im.inputOptions(ctx, r, name))
		if err == nil {
			err = im.readContent(ctx, r, file, tick)
			file.Close()
		}
		if err != nil {
			return stage.At(name, err)
		}
	}
	return nil
}

func (im *importer) readContent(ctx context.Context, r *readers, file *input.File, tick func() error) (err error) {
	unfinished := false
	switch file.Format {
	case input.XLSX:
		r.sawSheets = true
		return r.sheets.ReadWorkbook(file, tick)
	case input.MySQL:
		r.dialect = file.Format
		unfinished, err = im.readMySQL(ctx, r, file)
	case input.Postgres:
		r.dialect = file.Format
		unfinished, err = r.postgres.Read(file)
	default:
		r.sawSheets, err = true, r.sheets.Read(file)
	}
	switch {
	case err != nil || !unfinished:
		return adviseEncoding(err)
	case !im.AllowIncomplete:
		return fault.New(fault.ErrInvalid, "the dump is truncated: it lacks the ending that its start calls for; if it was cut on purpose, give --allow-incomplete")
	}
	im.set.Note("%s lacks the ending that its start calls for", file.Name)
	return nil
}

// adviseEncoding adds the remedy to an error about a file's text that is not UTF-8.
func adviseEncoding(err error) error {
	if err == nil || !strings.HasSuffix(err.Error(), value.NotUTF8) {
		return err
	}
	return fmt.Errorf("%w; name the file's encoding with --encoding, such as windows-1252 or gbk", err)
}

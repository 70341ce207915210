//go:build linux

package transfer_test

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

var benchmarkRows = flag.Int("rows", 1_000_000, "rows in BenchmarkImport and BenchmarkWorkbook")

const loginTable = `CREATE TABLE login (id BIGINT PRIMARY KEY, name VARCHAR(255) COLLATE utf8mb4_bin UNIQUE,
	city VARCHAR(255), logins BIGINT, balance DECIMAL(38,2), seen DATETIME, KEY (seen));
`

var usedCPU = regexp.MustCompile(`used_cpu_(?:sys|user):([\d.]+)`)

// cost is in seconds: on the clock, and of the server's processor.
type cost struct{ wall, server float64 }

// BenchmarkImport compares the relkey command with redis-cli --pipe, which sends
// the same rows and index entries, one command each, from a file made beforehand.
func BenchmarkImport(b *testing.B) {
	dir := b.TempDir()
	program := filepath.Join(dir, "relkey")
	run(b, exec.Command("go", "build", "-o", program, "github.com/relkey/relkey/cmd/relkey"))
	writeLogins(b, dir, *benchmarkRows)
	server := servertest.StartRedis(b)
	cli := func(args ...string) *exec.Cmd {
		return exec.Command("redis-cli", append([]string{"-u", server.URL}, args...)...)
	}
	serverSeconds := func(b *testing.B) (seconds float64) {
		for _, used := range usedCPU.FindAllStringSubmatch(run(b, cli("info", "cpu")), -1) {
			seconds += must(strconv.ParseFloat(used[1], 64))
		}
		return seconds
	}
	measure := func(b *testing.B, cmd *exec.Cmd, total *cost) {
		run(b, cli("flushall", "sync"))
		before, start := serverSeconds(b), time.Now()
		run(b, cmd)
		total.wall += time.Since(start).Seconds()
		total.server += serverSeconds(b) - before
	}
	for _, args := range [][]string{{"login.csv", "--pk", "id", "--unique", "name", "--index", "seen"}, {"login.sql"}} {
		b.Run(args[0], func(b *testing.B) {
			var piped, imported cost
			var peak int64
			for b.Loop() {
				pipe := cli("--pipe")
				pipe.Stdin = must(os.Open(filepath.Join(dir, "login.resp")))
				measure(b, pipe, &piped)
				load := exec.Command(program, append([]string{"--url", server.URL, "import"}, args...)...)
				load.Dir = dir
				measure(b, load, &imported)
				peak = max(peak, load.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(imported.wall/float64(b.N), "import-s")
			b.ReportMetric(piped.wall/float64(b.N), "pipe-s")
			b.ReportMetric(imported.wall/piped.wall, "import/pipe")
			b.ReportMetric(imported.server/piped.server, "server-import/pipe")
			b.ReportMetric(float64(peak)/1024, "peak-MB")
		})
	}
}

// writeLogins writes the same rows as CSV, as a dump, and as Redis commands.
func writeLogins(b *testing.B, dir string, rows int) {
	text, number := value.Type{Base: value.TypeVarChar, Length: 255}, value.Type{Base: value.TypeBigInt}
	table := must(schema.Resolve(schema.Definition{
		Name: "login", PrimaryKey: []string{"id"},
		Columns: []schema.Column{
			{Name: "id", Type: number}, {Name: "name", Type: text}, {Name: "city", Type: text}, {Name: "logins", Type: number},
			{Name: "balance", Type: value.Type{Base: value.TypeDecimal, Length: 38, Scale: 2}}, {Name: "seen", Type: value.Type{Base: value.TypeDateTime}},
		},
		Indexes: []schema.IndexDef{{Kind: schema.Unique, Columns: []string{"name"}}, {Kind: schema.Sorted, Columns: []string{"seen"}}},
	}))
	names := must(must(keys.NewSpace("")).Table(table))
	create := func(name string) *bufio.Writer {
		file := must(os.Create(filepath.Join(dir, name)))
		b.Cleanup(func() { file.Close() })
		return bufio.NewWriter(file)
	}
	csv, dump, resp := create("login.csv"), create("login.sql"), create("login.resp")
	fmt.Fprintln(csv, "id,name,city,logins,balance,seen")
	fmt.Fprint(dump, loginTable)
	for i := range int64(rows) {
		row := schema.Row{
			value.Int(i + 1), value.Text(fmt.Sprintf("user%d", i*7919%int64(rows*8))), value.Text(fmt.Sprintf("City %d", i%500)), value.Int(i % 1000),
			value.NewDecimal(i*37%1_000_000, 2), value.DateTime(time.Unix(1_600_000_000+i*104729%100_000_000, 0), 0),
		}
		fmt.Fprintf(csv, "%v,%v,%v,%v,%v,%v\n", row[0], row[1], row[2], row[3], row[4], row[5])
		before, after := "", ","
		if i%10_000 == 0 {
			before = "INSERT INTO login VALUES "
		}
		if i%10_000 == 9999 || i == int64(rows-1) {
			after = ";\n"
		}
		fmt.Fprintf(dump, "%s(%v,'%v','%v',%v,%v,'%v')%s", before, row[0], row[1], row[2], row[3], row[4], row[5], after)
		for _, entry := range names.Entries(row) {
			command := redisCommand(table, row, entry)
			fmt.Fprintf(resp, "*%d\r\n", len(command))
			for _, word := range command {
				fmt.Fprintf(resp, "$%d\r\n%s\r\n", len(word), word)
			}
		}
	}
	for _, file := range []*bufio.Writer{csv, dump, resp} {
		check(b, file.Flush())
	}
}

func redisCommand(table *schema.Table, row schema.Row, entry keys.Entry) []string {
	switch entry.Type {
	case "string":
		return []string{"SET", entry.Key, entry.Member}
	case "zset":
		return []string{"ZADD", entry.Key, "0", entry.Member}
	}
	command := []string{"HSET", entry.Key}
	for i, v := range row {
		command = append(command, table.Columns[i].Stored, v.String())
	}
	return command
}

func TestAWorkbookTakesBoundedMemory(t *testing.T) {
	if !servertest.Long() {
		t.Skip("it builds the command, and imports 100,000 rows")
	}
	// A reader that holds the sheet takes three times as much.
	const mostMegabytes = 128
	if peak, _ := importWorkbook(t, 100_000); peak > mostMegabytes {
		t.Fatalf("the import took %.0f MB", peak)
	}
}

// BenchmarkWorkbook shows that the command's memory does not grow with a workbook's rows.
func BenchmarkWorkbook(b *testing.B) {
	for b.Loop() {
		peak, cpu := importWorkbook(b, *benchmarkRows)
		b.ReportMetric(peak, "peak-MB")
		b.ReportMetric(cpu.Seconds(), "client-cpu-s")
	}
}

// importWorkbook runs the command. As Excel would, the workbook keeps its texts apart from its cells.
func importWorkbook(t testing.TB, count int) (megabytes float64, cpu time.Duration) {
	dir := t.TempDir()
	program, path := filepath.Join(dir, "relkey"), filepath.Join(dir, "login.xlsx")
	run(t, exec.Command("go", "build", "-o", program, "github.com/relkey/relkey/cmd/relkey"))
	var rows, texts strings.Builder
	rows.WriteString(sheetRow("id", "name", "city", "logins", "balance", "seen"))
	for i := range count {
		fmt.Fprintf(&texts, "<si><t>user%d@example.com</t></si>", i)
		rows.WriteString(sheetRow(numberCell(0, fmt.Sprint(i)), fmt.Sprintf(`<c t="s"><v>%d</v></c>`, i), fmt.Sprint("City ", i%500),
			numberCell(0, fmt.Sprint(i%1000)), numberCell(5, fmt.Sprint(i, ".25")), numberCell(2, fmt.Sprint(40000+i%5000, ".5"))))
	}
	check(t, os.WriteFile(path, []byte(book{texts: texts.String(), sheets: []string{"login", rows.String()}}.String()), 0o600))
	load := exec.Command(program, "--url", servertest.StartRedis(t).URL, "import", path, "--pk", "id")
	load.Env = append(os.Environ(), "GOGC=") // The caller's setting would change the peak.
	check(t, load.Start())
	megabytes = peakMegabytes(load.Process.Pid)
	check(t, load.Wait())
	return megabytes, load.ProcessState.UserTime() + load.ProcessState.SystemTime()
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// peakMegabytes watches a process until it ends. Its Maxrss would include the memory of its parent.
func peakMegabytes(pid int) (peak float64) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		found := peakMemory.FindSubmatch(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))))
		if found == nil {
			return peak
		}
		peak = must(strconv.ParseFloat(string(found[1]), 64)) / 1024
	}
}

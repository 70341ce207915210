package transfer_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/input"
)

func compressed(text string, start func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := start(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func TestCompressedFiles(t *testing.T) {
	f := newFixture(t)
	const rows = "id\n1\n2\n3\n4\n"
	for name, content := range map[string]string{
		"t.csv.zst": compressed(rows, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
		"t.csv.xz": compressed(rows, func(w io.Writer) io.WriteCloser {
			return must(xz.WriterConfig{BlockSize: 5, DictCap: 4096}.NewWriter(w))
		}),
		"any.zip":    archive("t.csv", rows),
		"any.zip.gz": zipped(archive("t.csv.gz", zipped(rows))),
	} {
		f.load(transfer.Options{Existing: transfer.Replace}, f.file(name, content))
		equal(t, f.rows("t"), "1 2 3 4")
		for size := 6; size < len(content); size += 2 {
			if _, err := input.Open(input.Stdin, input.Options{Stdin: strings.NewReader(content[:size])}); err == nil {
				t.Errorf("%s is accepted with %d of its %d bytes", name, size, len(content))
			}
		}
	}
}

func TestDecompressingTakesBoundedMemory(t *testing.T) {
	f := newFixture(t)
	// The headers ask for windows of 1 GiB.
	f.refuses(transfer.Options{}, f.file("t.zst", "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"), "128 MiB")
	const large = "\xfd7zXZ\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x24\x00\x00\x00...."
	f.refuses(transfer.Options{}, f.file("t.xz", large), "128 MiB")
	f.refuses(transfer.Options{}, f.file("t.xz", packXZ("id\n1\n", xz.CRC64)+large), "128 MiB")
}

func packXZ(text string, check byte) string {
	config := xz.WriterConfig{DictCap: 4096, CheckSum: check}
	return compressed(text, func(w io.Writer) io.WriteCloser { return must(config.NewWriter(w)) })
}

func TestJoinedXZFiles(t *testing.T) {
	f := newFixture(t)
	const padding = "\x00\x00\x00\x00"
	joined := packXZ("id\n1\n", xz.CRC32) + padding + packXZ(strings.Repeat("2\n", 200), xz.SHA256) + padding
	f.load(transfer.Options{}, f.file("t.csv.xz", joined))
	equal(t, f.counts(), map[string]int{"t": 201})
}

func TestZipHoldsSeveralFiles(t *testing.T) {
	f := newFixture(t)
	summary := f.load(transfer.Options{}, f.file("shop.zip", archive(
		"shop/", "", "shop/data.sql", "INSERT INTO a VALUES (1);", "shop/schema.sql", "CREATE TABLE a (id INT);",
		"shop/README.txt", "Hello", "shop/logo.png", "\x89PNG", "__MACOSX/shop/._b.csv", "\x00",
		`shop\b.csv`, "id\n2\n", "../c.xlsx", book{sheets: []string{"Sheet1", sheetRow("id") + sheetRow(numberCell(0, "3"))}}.String())))
	equal(t, f.counts(), map[string]int{"a": 1, "b": 1, "c": 1})
	contains(t, remarks(summary), "shop/README.txt shop/logo.png")
	f.refuses(transfer.Options{}, f.file("x.zip", archive("d.csv", "id\n1,2\n3\n4\n")), "x.zip: d.csv: line 2")
	f.refuses(transfer.Options{}, f.file("x.zip", archive("y.zip", archive("d.csv", "id\n1\n"))), "within an archive")
	f.refuses(transfer.Options{}, f.file("x.ods", archive("mimetype", "", "content.xml", "")), "OpenDocument")
}

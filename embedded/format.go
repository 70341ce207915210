package embedded

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// A file is a stream of Redis commands, in which ECHOs hold what is not data:
//
//	header    the format's version
//	length    how many bytes of the file are known to be whole; it is rewritten in place
//	snapshot  the commands that rebuild each key, then a checksum
//	records   for each later save: MULTI, its commands, EXEC, then a checksum
//
// Each checksum is the SHA-256 of the one before it, or of the header, and of the
// commands since. The length follows a record only once that is on disk. So a record that
// is not whole was never acknowledged if it lies beyond the length, and is damage if it lies within.
// Format 1 has neither a length nor records.

const formatName = "relkey file"

var (
	header      = command("ECHO", formatName+" 2")
	firstHeader = command("ECHO", formatName+" 1")
	lengthSize  = len(lengthCommand(0))
)

var (
	errMalformed = errors.New("it holds a command that relkey does not write")
	errChecksum  = errors.New("a checksum is missing or wrong, so it was cut short or changed")
)

func lengthCommand(length int64) string {
	digits := fmt.Sprintf("%019d", length)
	return command("ECHO", fmt.Sprintf("length %s %08x", digits, crc32.ChecksumIEEE([]byte(digits))))
}

func checksumCommand(sum []byte) string { return command("ECHO", "sha256 "+hex.EncodeToString(sum)) }

// checksum returns the command that ends some commands.
func checksum(previous string, commands []byte) string {
	sum := sha256.New()
	sum.Write([]byte(previous))
	sum.Write(commands)
	return checksumCommand(sum.Sum(nil))
}

// ending describes the whole part of a file.
type ending struct {
	size int64
	// checksum is the last one. It is empty if no record may follow, as in format 1.
	checksum string
}

// parse checks a file that starts with a header, and applies its commands to the keys.
func parse(file []byte, keys keyspace) (ending, error) {
	if len(file) < len(header) {
		return ending{}, errChecksum
	}
	previous, rest, whole := string(file[:len(header)]), file[len(header):], int64(len(file))
	appendable := previous == header
	if appendable {
		var ok bool
		whole, ok = parseLength(rest)
		if !ok {
			return ending{}, errChecksum
		}
		rest = rest[lengthSize:]
	}
	var end ending
	for {
		commands, sum := cutRecord(rest, previous)
		if sum == "" {
			break
		}
		if err := keys.apply(commands); err != nil {
			return end, err
		}
		previous, rest = sum, rest[len(commands)+len(sum):]
		end.size = int64(len(file) - len(rest))
	}
	if end.size < whole {
		return end, errChecksum
	}
	if appendable {
		end.checksum = previous
	}
	return end, nil
}

func parseLength(text []byte) (int64, bool) {
	words, _, ok := cutCommand(text)
	if !ok || len(words) != 2 {
		return 0, false
	}
	digits, _, _ := strings.Cut(strings.TrimPrefix(string(words[1]), "length "), " ")
	length, err := strconv.ParseInt(digits, 10, 64)
	return length, err == nil && len(text) >= lengthSize && string(text[:lengthSize]) == lengthCommand(length)
}

// cutRecord returns the commands up to the next checksum, and that, unless it is missing or wrong.
func cutRecord(text []byte, previous string) (commands []byte, sum string) {
	for rest := text; ; {
		words, after, ok := cutCommand(rest)
		if !ok {
			return nil, ""
		}
		if string(words[0]) == "ECHO" {
			commands = text[:len(text)-len(rest)]
			sum = checksum(previous, commands)
			if string(rest[:len(rest)-len(after)]) != sum {
				return nil, ""
			}
			return commands, sum
		}
		rest = after
	}
}

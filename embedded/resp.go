package embedded

import (
	"bytes"
	"slices"
	"strconv"
)

// wordsPerCommand keeps each command short for the server that loads the file. It is even.
const wordsPerCommand = 1000

func command(words ...string) string { return string(appendCommand(nil, words...)) }

func appendCommand(b []byte, words ...string) []byte {
	b = appendSize(b, '*', len(words))
	for _, word := range words {
		b = append(append(appendSize(b, '$', len(word)), word...), "\r\n"...)
	}
	return b
}

// appendCommands gives the words to as many commands as they need, which may be none.
func appendCommands(b []byte, name, key string, words []string) []byte {
	for chunk := range slices.Chunk(words, wordsPerCommand) {
		b = appendCommand(b, append([]string{name, key}, chunk...)...)
	}
	return b
}

func appendSize(b []byte, mark byte, n int) []byte {
	return append(strconv.AppendInt(append(b, mark), int64(n), 10), "\r\n"...)
}

var lineEnd = []byte("\r\n")

// cutCommand reads the first command of text. It has at least one word.
func cutCommand(text []byte) (words [][]byte, rest []byte, ok bool) {
	n, rest, ok := cutSize(text, '*')
	for ; ok && n > 0; n-- {
		var size int
		size, rest, ok = cutSize(rest, '$')
		if ok {
			words = append(words, rest[:size])
			rest, ok = bytes.CutPrefix(rest[size:], lineEnd)
		}
	}
	return words, rest, ok && len(words) > 0
}

func cutSize(text []byte, mark byte) (n int, rest []byte, ok bool) {
	line, rest, _ := bytes.Cut(text, lineEnd)
	if len(line) == 0 || line[0] != mark {
		return 0, nil, false
	}
	n, err := strconv.Atoi(string(line[1:]))
	return n, rest, err == nil && n >= 0 && n <= len(rest)
}

// eachCommand calls run with the words of each command.
func eachCommand(text []byte, run func(words []string) error) error {
	for len(text) > 0 {
		raw, rest, ok := cutCommand(text)
		if !ok {
			return errMalformed
		}
		words := make([]string, len(raw))
		for i, word := range raw {
			words[i] = string(word)
		}
		if err := run(words); err != nil {
			return err
		}
		text = rest
	}
	return nil
}

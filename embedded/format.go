package embedded

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const formatName = "relkey file"

// A file is a header, the commands that rebuild each key, and a trailer with the
// SHA-256 of all before it. Header and trailer are ECHO commands.
var (
	header      = string(appendCommand(nil, "ECHO", formatName+" 1"))
	trailerSize = len(trailer(make([]byte, sha256.Size)))
)

// wordsPerCommand keeps each command short for the server that loads the file. It is even.
const wordsPerCommand = 1000

var errMalformed = errors.New("it holds a command that relkey does not write")

func trailer(sum []byte) string {
	return string(appendCommand(nil, "ECHO", "sha256 "+hex.EncodeToString(sum)))
}

// body checks a whole file and returns the commands in it.
func body(file []byte) (string, error) {
	end := len(file) - trailerSize
	if end < len(header) {
		return "", errors.New("it is cut short")
	}
	if sum := sha256.Sum256(file[:end]); string(file[end:]) != trailer(sum[:]) {
		return "", errors.New("its checksum is missing or wrong, so it was cut short or changed")
	}
	return string(file[len(header):end]), nil
}

func appendCommand(b []byte, words ...string) []byte {
	b = appendSize(b, '*', len(words))
	for _, word := range words {
		b = append(append(appendSize(b, '$', len(word)), word...), "\r\n"...)
	}
	return b
}

func appendSize(b []byte, mark byte, n int) []byte {
	return append(strconv.AppendInt(append(b, mark), int64(n), 10), "\r\n"...)
}

// cutCommand reads the first command of text. Its second word is its key.
func cutCommand(text string) (words []string, rest string, err error) {
	n, rest, ok := cutSize(text, "*")
	for ; ok && n > 0; n-- {
		var size int
		size, rest, ok = cutSize(rest, "$")
		if ok {
			words = append(words, rest[:size])
			rest, ok = strings.CutPrefix(rest[size:], "\r\n")
		}
	}
	allowed := []string{"SET", "HSET", "RPUSH", "SADD", "ZADD", "PEXPIREAT"}
	if !ok || len(words) < 3 || !slices.Contains(allowed, words[0]) {
		return nil, "", errMalformed
	}
	return words, rest, nil
}

func cutSize(text, mark string) (n int, rest string, ok bool) {
	line, rest, _ := strings.Cut(text, "\r\n")
	digits, marked := strings.CutPrefix(line, mark)
	n, err := strconv.Atoi(digits)
	return n, rest, marked && err == nil && n >= 0 && n <= len(rest)
}

// encode returns the commands that rebuild a key, the same for the same content.
// They are empty if the key does not exist.
func (e *engine) encode(key string) (string, error) {
	name, words, err := e.content(key)
	if err != nil || name == "" {
		return "", err
	}
	var b []byte
	for chunk := range slices.Chunk(words, wordsPerCommand) {
		b = appendCommand(b, append([]string{name, key}, chunk...)...)
	}
	if deadline, ok := e.deadlines[key]; ok {
		b = appendCommand(b, "PEXPIREAT", key, strconv.FormatInt(deadline, 10))
	}
	return string(b), nil
}

// content returns the command that creates a key, and its arguments.
func (e *engine) content(key string) (name string, words []string, err error) {
	switch kind := e.redis.Type(key); kind {
	case "":
		return "", nil, nil
	case "string":
		text, err := e.redis.Get(key)
		return "SET", []string{text}, err
	case "list":
		words, err = e.redis.List(key)
		return "RPUSH", words, err
	case "set":
		words, err = e.redis.Members(key)
		return "SADD", words, err
	case "hash":
		fields, err := e.redis.HKeys(key)
		for _, field := range fields {
			words = append(words, field, e.redis.HGet(key, field))
		}
		return "HSET", words, err
	case "zset":
		scores, err := e.redis.SortedSet(key)
		for _, member := range slices.Sorted(maps.Keys(scores)) {
			words = append(words, strconv.FormatFloat(scores[member], 'g', -1, 64), member)
		}
		return "ZADD", words, err
	default:
		return "", nil, fmt.Errorf("the key %q is a %s, which a file cannot hold", key, kind)
	}
}

// replay runs encoded commands, and reports each with its key.
func (e *engine) replay(text string, seen func(key, command string)) error {
	for text != "" {
		words, rest, err := cutCommand(text)
		if err != nil {
			return err
		}
		reply := e.do(words)
		if len(reply) == 0 || reply[0] == '-' {
			return errMalformed
		}
		seen(words[1], text[:len(text)-len(rest)])
		text = rest
	}
	return nil
}

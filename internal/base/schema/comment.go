package schema

import (
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
)

// Options are kept in SQL comments, after this mark, so that the same DDL runs on MySQL.
const optionMark = "relkey:"

// SetComment takes a table's SQL comment: free text, then optionally
// "relkey: name=value ...". It replaces the comment and, if it has that mark, all
// the options: a mere remark must not move a table's keys.
func (d *Definition) SetComment(comment string) error {
	var o Options
	text, err := splitComment(comment, o.set)
	if err != nil {
		return err.InTable(d.Name)
	}
	d.Comment = text
	if strings.Contains(comment, optionMark) {
		o.Row = d.StoredTemplate(o.Row)
		d.Options = o
	}
	return nil
}

func (o *Options) set(name, setting string) *fault.Error {
	switch name {
	case "layout":
		o.Layout = Layout(setting)
		return o.Layout.check()
	case "keys":
		o.Named = setting == "named"
		if !o.Named && setting != "plain" {
			return fault.New(fault.ErrInvalid, "keys=%s is neither keys=named nor keys=plain", setting)
		}
	case "row":
		o.Row = setting
	case "seq":
		o.Seq = setting
	case "group":
		o.Group = setting
	case "expiry":
		o.RedisExpiry = true
		if setting != "redis" {
			return fault.New(fault.ErrInvalid, "expiry=%s is not expiry=redis", setting)
		}
	case "ttl":
		o.Expires = true
		if setting != "rows" {
			ttl, err := time.ParseDuration(setting)
			if err != nil || ttl <= 0 {
				return fault.New(fault.ErrInvalid, "ttl=%s is neither a duration such as 90s or 24h, nor ttl=rows",
					setting)
			}
			o.TTL = ttl
		}
	case "retention", "retention_mb":
		return o.setRetention(name, setting)
	default:
		return fault.New(fault.ErrInvalid,
			"unknown option %q; a table takes layout, keys, row, seq, group, ttl, expiry, retention and retention_mb", name)
	}
	return nil
}

const mebibyte = 1 << 20

func (o *Options) setRetention(name, setting string) *fault.Error {
	if name == "retention_mb" {
		size, err := strconv.ParseInt(setting, 10, 32)
		if err != nil || size <= 0 {
			return fault.New(fault.ErrInvalid, "retention_mb=%s is not a number of MiB, such as 256", setting)
		}
		o.RetentionBytes = size * mebibyte
		return nil
	}
	age, err := time.ParseDuration(setting)
	if err != nil || age <= 0 {
		return fault.New(fault.ErrInvalid, "retention=%s is not a duration such as 90s or 24h", setting)
	}
	o.Retention = age
	return nil
}

func (l Layout) check() *fault.Error {
	switch l {
	case "", Hash, JSON, Columns, Link:
		return nil
	}
	return fault.New(fault.ErrInvalid, "unknown layout %q; use hash, json, columns or link", string(l))
}

// FullComment returns the SQL comment that SetComment reads back.
func (d *Definition) FullComment() string {
	o, named, ttl := d.Options, "", ""
	if o.Named {
		named = "named"
	}
	if o.TTL > 0 {
		ttl = o.TTL.String()
	} else if o.Expires {
		ttl = "rows"
	}
	var expiry, age, size string
	if o.RedisExpiry {
		expiry = "redis"
	}
	if o.Retention > 0 {
		age = o.Retention.String()
	}
	if o.RetentionBytes > 0 {
		size = strconv.FormatInt((o.RetentionBytes-1)/mebibyte+1, 10)
	}
	return joinComment(d.Comment, [][2]string{
		{"layout", string(o.Layout)}, {"keys", named}, {"row", o.Row}, {"seq", o.Seq}, {"group", o.Group}, {"ttl", ttl},
		{"expiry", expiry}, {"retention", age}, {"retention_mb", size},
	})
}

// SetComment takes an index's SQL comment. Set Kind from the SQL keywords first:
// a kind option replaces it, except that it cannot add or remove UNIQUE.
func (ix *IndexDef) SetComment(comment string) error {
	text, err := splitComment(comment, ix.set)
	if err != nil {
		return err.InIndex("", ix.Name)
	}
	ix.Comment = text
	return nil
}

func (ix *IndexDef) set(name, setting string) *fault.Error {
	switch name {
	case "kind":
		kind := Kind(setting)
		if err := kind.check(); err != nil {
			return err
		}
		if (kind == Unique) != (ix.Kind == Unique) {
			return fault.New(fault.ErrInvalid, "kind=%s cannot add or remove UNIQUE; declare a second key instead",
				setting)
		}
		ix.Kind = kind
	case "key":
		ix.Template = setting
	case "hash", "set", "zset":
		if ix.Mirror != "" {
			return fault.New(fault.ErrInvalid, "an index takes one of hash=, set= and zset=; declare a second key for another")
		}
		ix.Mirror, ix.MirrorKey = Kind("mirror "+name), setting
	case "member":
		ix.Member = setting
	default:
		return fault.New(fault.ErrInvalid, "unknown option %q; an index takes kind, key, member, hash, set and zset", name)
	}
	return nil
}

// FullComment returns the SQL comment that SetComment reads back. It names
// only the kinds that have no SQL keywords.
func (ix *IndexDef) FullComment() string {
	kind := ""
	if ix.Kind.Traits().inComment {
		kind = string(ix.Kind)
	}
	return joinComment(ix.Comment, [][2]string{
		{"kind", kind}, {"key", ix.Template}, {ix.Mirror.Traits().RedisType, ix.MirrorKey}, {"member", ix.Member},
	})
}

func splitComment(comment string, set func(name, setting string) *fault.Error) (string, *fault.Error) {
	text, options, found := strings.Cut(comment, optionMark)
	if !found {
		return comment, nil
	}
	for option := range strings.FieldsSeq(options) {
		name, setting, _ := strings.Cut(option, "=")
		if setting == "" {
			return "", fault.New(fault.ErrInvalid, "option %q after %q is not of the form name=value",
				option, optionMark)
		}
		if err := set(name, setting); err != nil {
			return "", err
		}
	}
	return strings.TrimSpace(text), nil
}

func joinComment(text string, options [][2]string) string {
	words := []string{text, optionMark}
	for _, option := range options {
		if option[1] != "" {
			words = append(words, option[0]+"="+option[1])
		}
	}
	if len(words) == 2 {
		return text
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

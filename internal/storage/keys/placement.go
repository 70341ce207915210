package keys

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// slots is the number of hash slots of a Redis Cluster.
const slots = 16384

// slotOf returns the Cluster slot of a hash tag: its CRC-16/XMODEM.
func slotOf(tag string) int {
	var crc uint16
	for _, b := range []byte(tag) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return int(crc % slots)
}

// tag returns a hash tag without its braces: the namespace's, or that of one of
// its groups, or of one partition of a group.
func (s Space) tag(group, partition string) string {
	switch tag := Escape(s.namespace) + ":" + Escape(group); {
	case partition != "":
		return tag + ":" + partition
	case group != "":
		return tag
	}
	return Escape(s.namespace)
}

// Of returns the space that holds a table's keys: its group's, or for a partition its own.
func (s Space) Of(t *schema.Table) Space {
	partition := ""
	if t.Part > 0 {
		partition = t.Tags[t.Part-1]
	}
	if group := t.Def.Options.Group; group != "" || partition != "" {
		s.prefix = "{" + s.tag(group, partition) + "}:"
	}
	return s
}

// Place gives a partitioned table its tags. Partition i of n gets a slot near the
// middle of the i-th n-th of all slots, so that primaries with equal ranges get
// equal shares. Tables of one group with as many partitions get the same tags.
func (s Space) Place(t *schema.Table) *schema.Table {
	if t.Def.Partitioning == nil {
		return t
	}
	n := t.Def.Partitioning.Count
	tags := make([]string, n)
	for i := range tags {
		lo, hi := (4*i+1)*slots/(4*n), (4*i+3)*slots/(4*n)
		for salt := int64(0); ; salt++ {
			tags[i] = fmt.Sprintf("%d/%d.%s", i, n, strconv.FormatInt(salt, 36))
			if slot := slotOf(s.tag(t.Def.Options.Group, tags[i])); lo <= slot && slot < hi {
				break
			}
		}
	}
	return t.Tagged(tags)
}

// Table returns the table, or the partition, that k names the keys of.
func (k *Table) Table() *schema.Table { return k.table }

// Space returns the space that holds those keys.
func (k *Table) Space() Space { return k.space }

// Parts returns the key names of each partition, or k alone.
func (k *Table) Parts() []*Table {
	if k.parts == nil {
		return []*Table{k}
	}
	return k.parts
}

// AnyPart turns a key or template of the first partition into one that stands for all.
func (k *Table) AnyPart(key string) string {
	if len(k.table.Tags) == 0 {
		return key
	}
	return strings.Replace(key, k.table.Tags[0]+"}", "<partition>}", 1)
}

// PartOf returns the position among Parts of the one that holds a row. It looks
// only at the partition columns.
func (k *Table) PartOf(row schema.Row) int {
	if k.parts == nil {
		return 0
	}
	return int(crc32.ChecksumIEEE([]byte(k.join(k.partitionKey, row))) % uint32(len(k.parts)))
}

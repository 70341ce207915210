// Package format has no code. Its tests open the keys that each version of the
// storage format wrote, which are kept in testdata.
package format

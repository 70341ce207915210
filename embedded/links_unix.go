//go:build unix

package embedded

import (
	"io/fs"
	"syscall"
)

// hasOtherNames reports whether a file has hard links.
func hasOtherNames(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

//go:build !unix

package embedded

import "io/fs"

// hasOtherNames cannot tell here. A change through another name is still noticed by the file's size and time.
func hasOtherNames(fs.FileInfo) bool { return false }

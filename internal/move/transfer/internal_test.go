package transfer

import "testing"

// LimitWorkspace lowers the workspace's memory for one test, which must not be parallel.
func LimitWorkspace(t *testing.T, bytes int64) {
	before := workspaceMemory
	workspaceMemory = bytes
	t.Cleanup(func() { workspaceMemory = before })
}

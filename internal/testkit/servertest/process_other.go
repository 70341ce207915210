//go:build !linux

package servertest

import (
	"os"
	"os/exec"
)

func confine(*exec.Cmd, string, os.Signal) {}

func handOver(string, string) error { return nil }

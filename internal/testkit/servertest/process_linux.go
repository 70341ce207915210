package servertest

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// confine makes cmd stop when the test binary dies, and run as the named user.
func confine(cmd *exec.Cmd, name string, quit os.Signal) {
	signal, _ := quit.(syscall.Signal)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: signal, Credential: credential(name)}
}

// handOver gives dir to the user whom confine would pick.
func handOver(dir, name string) error {
	if who := credential(name); who != nil {
		return os.Chown(dir, int(who.Uid), int(who.Gid))
	}
	return nil
}

func credential(name string) *syscall.Credential {
	if name == "" || os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup(name)
	if err != nil {
		return nil
	}
	uid, _ := strconv.ParseUint(account.Uid, 10, 32)
	gid, _ := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

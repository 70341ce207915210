package servertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

// startLimit is generous, since test machines can be very busy.
const startLimit = 2 * time.Minute

var errExited = errors.New("the server exited")

// process is a server with a directory of its own.
type process struct {
	dir  string
	port int
	// user, if not empty, is whom to run as when the tests run as root.
	user string
	// quit stops the server and its children at once.
	quit os.Signal

	// again starts the server on the port that it had.
	again  func() error
	cmd    *exec.Cmd
	exited chan struct{}
}

func newProcess(user string, quit os.Signal) (*process, error) {
	dir, err := os.MkdirTemp("", "relkey-test-")
	if err != nil {
		return nil, err
	}
	return &process{dir: dir, user: user, quit: quit}, handOver(dir, user)
}

// find looks for a program in PATH, then by the given patterns.
func find(name string, patterns ...string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, pattern := range patterns {
		if paths, _ := filepath.Glob(filepath.Join(pattern, name)); len(paths) > 0 {
			return paths[len(paths)-1], nil
		}
	}
	return "", missingError(name)
}

// freePort returns a port that was free a moment ago.
func freePort() (int, error) {
	listener, err := listen()
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func listen() (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
}

func (p *process) addr() string { return "127.0.0.1:" + strconv.Itoa(p.port) }

func (p *process) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...) //nolint:gosec // The tests name the program.
	cmd.Dir = p.dir
	confine(cmd, p.user, p.quit)
	return cmd
}

// prepare runs a set-up program to its end.
func (p *process) prepare(program string, args ...string) error {
	if output, err := p.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// startAnywhere starts the server on a free port, and on another if some other
// program took that one first.
func (p *process) startAnywhere(start func() error) (err error) {
	p.again = start
	for range 5 {
		if p.port, err = freePort(); err != nil {
			break
		}
		if err = start(); !errors.Is(err, errExited) {
			break
		}
	}
	if err != nil {
		p.remove()
	}
	return err
}

// start runs the server and waits until its log has readyText. The log, unlike
// the port, cannot be some other server's.
func (p *process) start(readyText, program string, args ...string) error {
	logPath := filepath.Join(p.dir, "log")
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := p.command(program, args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends.
		runtime.LockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	return p.await(logPath, readyText)
}

func (p *process) await(logPath, readyText string) error {
	var log []byte
	err := poll(func() (bool, error) {
		select {
		case <-p.exited:
			log, _ = os.ReadFile(logPath)
			return false, errExited
		default:
			log, _ = os.ReadFile(logPath)
			return bytes.Contains(log, []byte(readyText)), nil
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", p.cmd.Path, err, log)
	}
	return nil
}

// poll calls done until it reports true or fails.
func poll(done func() (bool, error)) error {
	for end := time.Now().Add(startLimit); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
	return errors.New("the server did not get ready")
}

// kill stops the server and waits for it. Its files stay.
func (p *process) kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(p.quit)
		<-p.exited
		p.cmd = nil
	}
}

func (p *process) remove() {
	p.kill()
	_ = os.RemoveAll(p.dir)
}

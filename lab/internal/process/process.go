// Package process runs child processes that never outlive their parent.
package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Process is a running child.
type Process struct {
	cmd *exec.Cmd
	// Exited is closed once the child has ended.
	Exited chan struct{}
}

// Start runs cmd with its output appended to the file at logPath. Unless cmd says otherwise, the
// child is out of reach of the terminal's Ctrl-C, and is killed if this process dies.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	if err := os.MkdirAll(filepath.Dir(logPath), 0o700); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	}
	p, started := &Process{cmd: cmd, Exited: make(chan struct{})}, make(chan error)
	go func() {
		// Pdeathsig follows the thread that forked, so that thread has to last as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.Exited)
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // ExitCode has the outcome.
		}
	}()
	return p, <-started
}

// PID returns the child's process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// ExitCode is valid once the child has ended. Death by a signal counts as it does in a shell.
func (p *Process) ExitCode() int {
	if wait, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop asks the child to end, kills it once kill is closed, and returns when it is gone.
func (p *Process) Stop(kill <-chan struct{}) {
	// Signalling fails only if the child has ended already.
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.Exited:
	case <-kill:
		_ = p.cmd.Process.Kill()
		<-p.Exited
	}
}

// After returns a channel that is closed after d.
func After(d time.Duration) <-chan struct{} {
	passed := make(chan struct{})
	time.AfterFunc(d, func() { close(passed) })
	return passed
}

// Failure describes an unexpected exit by the last line of a log.
func Failure(what, logPath string) error {
	content, _ := os.ReadFile(logPath) // Without the log, its path still helps.
	text := strings.TrimSpace(string(content))
	return errors.New(what + " stopped: " + text[strings.LastIndexByte(text, '\n')+1:] + " (see " + logPath + ")")
}

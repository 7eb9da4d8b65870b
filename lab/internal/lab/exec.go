package lab

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"skerry.dev/skerry/lab/internal/realnode"
)

// exec replaces this process with a command on one of the lab's hosts.
func (l *Lab) exec(host string, command []string) error {
	network, err := l.network()
	if err != nil {
		return err
	}
	hosts := []string{realnode.Client}
	for _, c := range l.Clusters {
		hosts = append(hosts, c.site().Hosts()...)
	}
	if !slices.Contains(hosts, host) {
		return fmt.Errorf("the lab has no host %q: choose from %s", host, strings.Join(hosts, ", "))
	}
	return replaceProcess(network.Command(host, command...))
}

// execInNode replaces this process with a command inside one of the lab's nodes.
func (l *Lab) execInNode(name string, command []string) error {
	if _, err := l.network(); err != nil {
		return err
	}
	c, node, err := l.node(name)
	if err != nil {
		return err
	}
	if err := l.useNodeTools(); err != nil {
		return err
	}
	command, err = node.Command(c.path(), command...)
	if err != nil {
		return err
	}
	return replaceProcess(command)
}

func replaceProcess(command []string) error {
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, command, os.Environ())
}

package clitest

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Patience is how long to wait for what should take a moment, on a machine that may be very busy.
const Patience = 3 * time.Minute

// A Process is a running program, which is killed when the test ends.
type Process struct {
	t              T
	cmd            *exec.Cmd
	stdout, stderr lockedText
	exited         chan struct{}
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Start runs bayesq as a process.
func Start(t T, args ...string) *Process { return StartEnv(t, nil, args...) }

// StartEnv is Start with more variables, each NAME=VALUE.
func StartEnv(t T, env []string, args ...string) *Process { return StartUnder(t, nil, env, args...) }

// StartUnder is StartEnv through a command, such as nsenter, that then becomes the program.
func StartUnder(t T, wrapper, env []string, args ...string) *Process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatalf("%v", err)
	}
	words := slices.Concat(wrapper, []string{self, asBayesq}, args)
	return StartProgram(t, env, words[0], words[1:]...)
}

// StartProgram runs any program as a process.
func StartProgram(t T, env []string, program string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(program, args...), exited: make(chan struct{})}
	// A killed process cannot remove its temporary files, so they go where the test will.
	p.cmd.Env = append(append(os.Environ(), "TMPDIR="+t.TempDir()), env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	if err := p.cmd.Start(); err != nil {
		t.Fatalf("%v", err)
	}
	go func() {
		_ = p.cmd.Wait() // the exit code is in ProcessState
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// PID returns the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Stderr returns what the process has written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Wait returns how the process ended.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%v did not end:\n%s", p.cmd.Args[1:], p.Stderr())
	}
	return Result{p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.Stderr()}
}

// Await waits for standard error to match a regular expression, and returns its last group.
func (p *Process) Await(pattern string) string {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		over := p.Exited() || time.Now().After(deadline)
		if match := re.FindStringSubmatch(p.Stderr()); match != nil {
			return match[len(match)-1]
		}
		if over {
			p.t.Fatalf("%v never said %q:\n%s", p.cmd.Args[1:], pattern, p.Stderr())
		}
	}
}

// Eventually waits until done returns true.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A Cluster is a `bayesq server` and its workers, each a process.
type Cluster struct {
	URL     string
	Server  *Process
	Workers []*Process
}

// StartCluster starts a server on a free port of the loopback address, and workers with the given flags.
func StartCluster(t T, workers int, workerFlags ...string) *Cluster {
	t.Helper()
	c := &Cluster{}
	c.Server, c.URL = StartServer(t, "--dir", t.TempDir(), "--listen", "127.0.0.1:0")
	for range workers {
		c.Workers = append(c.Workers, Start(t, append([]string{"worker", "--nats", c.URL}, workerFlags...)...))
	}
	for _, w := range c.Workers {
		w.Await("worker ready")
	}
	return c
}

// StartServer starts `bayesq server`, and returns its URL once it is ready.
func StartServer(t T, flags ...string) (*Process, string) {
	t.Helper()
	server := Start(t, append([]string{"server"}, flags...)...)
	return server, server.Await(`server ready" url=(\S+)`)
}

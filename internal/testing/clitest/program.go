package clitest

import (
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
)

// Program runs the main function of a benchmark with a T of its own, and cleans up however it ends.
func Program(main func(t T)) {
	ActAsBayesq()
	p := &program{}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() { p.Fatalf("%v", <-interrupts) }()
	main(p)
	p.exit(0)
}

type program struct {
	mu       sync.Mutex
	cleanups []func()
}

func (*program) Helper()                         {}
func (*program) Logf(format string, args ...any) { log.Printf(format, args...) }

func (p *program) Fatalf(format string, args ...any) {
	fmt.Printf("FAIL: "+format+"\n", args...)
	p.exit(1)
}

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

func (p *program) TempDir() string {
	dir, err := os.MkdirTemp("", "bayesq-bench-")
	must(p, err)
	p.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (p *program) exit(code int) {
	p.mu.Lock()
	for _, f := range slices.Backward(p.cleanups) {
		f()
	}
	os.Exit(code)
}

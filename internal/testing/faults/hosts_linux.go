package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const (
	// switchAddress is this process's own on the bridge. It serves S3, and delays all that the hosts say to S3 and NATS.
	switchAddress = "10.77.0.1"
	oneWayDelay   = 25 * time.Millisecond
	hostLease     = 3 * time.Second
	isolatedMark  = "BAYESQ_OWN_NETWORK"
)

// Isolate runs this program again in a network namespace that has only loopback, unless it is that run. It needs root.
func Isolate(t clitest.T) {
	if os.Getenv(isolatedMark) != "" {
		return
	}
	self, err := os.Executable()
	check(t, err)
	again := exec.Command(self, os.Args[1:]...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), isolatedMark+"=1"), os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := again.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	os.Exit(again.ProcessState.ExitCode())
}

// A host is a network namespace on the bridge, which lasts as long as the process that holds it.
type host struct {
	t             clitest.T
	name, address string
	enter         []string
}

func command(t clitest.T, words ...string) {
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", words, err, output)
	}
}

func newHost(t clitest.T, name string, number int) host {
	holder := exec.Command("sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	check(t, holder.Start())
	t.Cleanup(func() { _ = holder.Process.Kill() })
	pid := strconv.Itoa(holder.Process.Pid)
	h := host{t, name, fmt.Sprint("10.77.0.", number), []string{"nsenter", "--target", pid, "--net"}}
	command(t, "ip", "link", "add", "name", name, "master", "switch", "up", "type", "veth", "peer", "name", "eth0", "netns", pid)
	for _, step := range []string{"link set lo up", "link set eth0 up", "address add " + h.address + "/24 dev eth0"} {
		command(t, append(h.enter, strings.Fields("ip "+step)...)...)
	}
	return h
}

// plug connects the host, or drops its packets without a word to either side.
func (h host) plug(in bool) {
	command(h.t, "ip", "link", "set", "dev", h.name, map[bool]string{true: "up", false: "down"}[in])
	// Else it would go on believing that the others are not there.
	command(h.t, append(h.enter, "ip", "neighbour", "flush", "all")...)
}

// AcrossHosts runs the documented set-up on four hosts with S3: a laptop detaches the three jobs and is unplugged, one worker is cut off
// for a while, the other is lost, and the server is killed. The runs must equal local ones, and the wire show no secret. Call Isolate first.
func AcrossHosts(t clitest.T) (report Report, capturedBytes int) {
	for _, step := range []string{"link set lo up", "link add name switch up type bridge", "address add " + switchAddress + "/24 dev switch"} {
		command(t, strings.Fields("ip "+step)...)
	}
	head, laptop := newHost(t, "head", 2), newHost(t, "laptop", 3)
	machines := []host{newHost(t, "worker1", 4), newHost(t, "worker2", 5)}
	dir, bucket := t.TempDir(), clitest.StartS3(t)
	workloads, shared := writeWorkloads(t, dir), bucket+"/store"
	s3 := startProxyOn(t, switchAddress, strings.TrimPrefix(os.Getenv("AWS_ENDPOINT_URL"), "http://"), oneWayDelay)
	env := []string{"AWS_ENDPOINT_URL=http://" + s3.address, "BAYESQ_NATS=nats://" + startProxyOn(t, switchAddress, head.address+":4222", oneWayDelay).address}
	start := func(h host, args ...string) *clitest.Process { return clitest.StartUnder(t, h.enter, env, args...) }
	succeed := func(h host, args ...string) string {
		result := start(h, args...).Wait()
		if result.Code != 0 {
			t.Fatalf("%s exited with %d:\n%s", args, result.Code, result.Stderr)
		}
		return strings.TrimSpace(result.Stdout)
	}

	capture, tokenFile := filepath.Join(dir, "capture"), filepath.Join(dir, "token")
	tcpdump := clitest.StartProgram(t, nil, "tcpdump", "-U", "-Z", "root", "-i", head.name, "-w", capture, "port 4222")
	tcpdump.Await("listening")
	serverArgs := []string{"server", "--dir", t.TempDir(), "--listen", "0.0.0.0:4222", "--token-file", tokenFile, "--store", shared}
	server := start(head, serverArgs...)
	server.Await("server ready")
	token, err := os.ReadFile(tokenFile)
	check(t, err)
	env = append(env, "NATS_TOKEN="+string(token))

	ids := map[string]string{}
	for _, w := range workloads {
		args := []string{"run", w.file, "-o", t.TempDir(), "--store", shared, "--lease", hostLease.String(), "--detach"}
		if w.kind == "bo" {
			args = append(args, "--set", "files="+filepath.Join(dir, "objective.sh"))
		}
		ids[w.kind] = succeed(laptop, args...)
	}
	laptop.plug(false)
	// Tasks are too short to be hit by chance, so each worker is unplugged while it is held in a trial.
	for i, h := range machines {
		held := filepath.Join(dir, h.name+".held")
		worker := clitest.StartUnder(t, h.enter, append(slices.Clone(env), "HELD="+held), "worker", "--name", h.name, "--workers", "3",
			"--store", shared, "--allow-command", "sh objective.sh", "--allow-files", "--workdir", t.TempDir())
		clitest.Eventually(t, "a trial on "+h.name, func() bool {
			_, err := os.Stat(held)
			return err == nil
		})
		h.plug(false)
		check(t, os.WriteFile(held, []byte("go on"), 0o666))
		if i > 0 {
			worker.Kill()
		}
	}
	time.Sleep(2 * hostLease)
	server.Kill()
	start(head, serverArgs...).Await("server ready")
	machines[0].plug(true)
	laptop.plug(true)

	report.Verified = map[string]int{}
	for _, w := range workloads {
		out := t.TempDir()
		succeed(laptop, "jobs", "fetch", ids[w.kind], "-o", out)
		folder, err := run.Open(context.Background(), out)
		check(t, err)
		w.verify(t, folder)
		journal, err := folder.Journal(context.Background())
		check(t, err)
		report.Verified[w.kind]++
		report.Interrupted += len(journal.Timeline()) - len(journal.Names())
	}
	tcpdump.Signal(syscall.SIGTERM)
	tcpdump.Wait()
	return report, checkCapture(t, capture, bytes.TrimSpace(token))
}

func checkCapture(t clitest.T, path string, token []byte) int {
	packets, err := os.ReadFile(path)
	check(t, err)
	// The server's greeting comes before TLS, and so shows that the capture is of NATS.
	if !bytes.Contains(packets, []byte(`"tls_required":true`)) {
		t.Fatalf("the capture has no greeting of the server")
	}
	for _, secret := range [][]byte{token, []byte("bayesq.task"), []byte("bayesq.record"), []byte("$JS.API"), []byte("_INBOX")} {
		if bytes.Contains(packets, secret) {
			t.Fatalf("the capture shows %q", secret)
		}
	}
	return len(packets)
}

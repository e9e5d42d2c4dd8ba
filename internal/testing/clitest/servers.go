package clitest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"go.yaml.in/yaml/v4"
)

// FreePorts returns the first of n free ports in a row on the loopback address.
// They, and the ones 10,000 above that SeaweedFS also takes, lie below the range that the system hands out.
func FreePorts(n int) int {
	for {
		first, free := 11000+rand.IntN(9000), true
		for i := range 2 * n {
			listener, err := net.Listen("tcp", Loopback(first+i%n+i/n*10000))
			free = free && err == nil
			if err == nil {
				_ = listener.Close()
			}
		}
		if free {
			return first
		}
	}
}

// Loopback returns the HOST:PORT of a port on this machine.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// StartS3 starts SeaweedFS, whose weed must be on PATH, points this process and
// its children at it, and returns the URL of an empty bucket.
func StartS3(t T) string {
	t.Helper()
	dir, port := t.TempDir(), FreePorts(4)
	config := filepath.Join(dir, "s3.json")
	must(t, os.WriteFile(config, fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`, s3Key, S3Secret), 0o600))
	weed := StartProgram(t, nil, "weed", "server", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=320",
		fmt.Sprint("-master.port=", port), fmt.Sprint("-volume.port=", port+1), fmt.Sprint("-filer.port=", port+2),
		"-s3", fmt.Sprint("-s3.port=", port+3), "-s3.port.iceberg=0", "-s3.config="+config)
	endpoint := "http://" + Loopback(port+3)
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(s3Key, S3Secret, ""),
	})
	Eventually(t, "SeaweedFS", func() bool {
		if weed.Exited() {
			t.Fatalf("SeaweedFS stopped:\n%s", weed.Stderr())
		}
		time.Sleep(100 * time.Millisecond)
		ctx := context.Background()
		_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("bayesq")}) // the write below tells
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: new("bayesq"), Key: new("ready"), Body: strings.NewReader("ready")})
		return err == nil
	})
	setEndpoint(t, endpoint)
	return "s3://bayesq"
}

func setEndpoint(t T, endpoint string) {
	before := os.Getenv("AWS_ENDPOINT_URL")
	must(t, os.Setenv("AWS_ENDPOINT_URL", endpoint))
	t.Cleanup(func() { _ = os.Setenv("AWS_ENDPOINT_URL", before) })
}

// Token is what the clients of a NATS started from the manifests must give.
// It starts as a number does, which NATS's configuration would misread without quotes.
const Token = "1e5-token-of-the-test-cluster"

// NATS is a set of server processes that can be killed and started again on the same ports.
type NATS struct {
	Nodes []*Node
}

// A Node is one server.
type Node struct {
	*Process
	Name, Dir        string
	Address, monitor string

	t         T
	env, args []string
}

// Start starts the node, again if it was killed.
func (n *Node) Start() { n.Process = StartEnv(n.t, n.env, n.args...) }

// StartNATS starts the three nodes of deploy/k8s, or one of them alone, from the
// manifests' own configuration and environment. Only the addresses differ.
func StartNATS(t T, manifests string, nodes int) *NATS {
	t.Helper()
	config, err := os.ReadFile(filepath.Join(manifests, "base", "nats.conf"))
	must(t, err)
	if nodes == 1 {
		single, _, _ := strings.Cut(string(config), "\ncluster {")
		config = []byte(single)
	}
	port, cluster := FreePorts(9), &NATS{}
	for i := range nodes {
		n := &Node{t: t, Name: fmt.Sprint("nats-", i), Dir: t.TempDir(), Address: Loopback(port + i), monitor: Loopback(port + 3 + i)}
		local := strings.NewReplacer("0.0.0.0:4222", n.Address, "0.0.0.0:8222", n.monitor, "0.0.0.0:6222", Loopback(port+6+i),
			"nats-0.nats:6222", Loopback(port+6), "nats-1.nats:6222", Loopback(port+7), "nats-2.nats:6222", Loopback(port+8),
			"$(TOKEN)", Token, "$(ROUTE_PASSWORD)", "0route")
		file := filepath.Join(t.TempDir(), "nats.conf")
		must(t, os.WriteFile(file, []byte(local.Replace(string(config))), 0o600))
		container := natsContainer(t, filepath.Join(manifests, "base", "nats.yaml"))
		for _, arg := range container.Args {
			n.args = append(n.args, strings.NewReplacer("/etc/nats/nats.conf", file, "=/data", "="+n.Dir).Replace(arg))
		}
		for _, variable := range container.Env {
			n.env = append(n.env, variable.Name+"="+local.Replace(variable.Value))
		}
		n.env = append(n.env, "SERVER_NAME="+n.Name)
		n.Start()
		cluster.Nodes = append(cluster.Nodes, n)
	}
	cluster.AwaitHealth()
	return cluster
}

type container struct {
	Args []string
	Env  []struct{ Name, Value string }
}

func natsContainer(t T, manifest string) container {
	f, err := os.Open(manifest)
	must(t, err)
	defer f.Close()
	for decoder := yaml.NewDecoder(f); ; {
		var object struct {
			Spec struct {
				Template struct {
					Spec struct{ Containers []container }
				}
			}
		}
		must(t, decoder.Decode(&object))
		if containers := object.Spec.Template.Spec.Containers; len(containers) > 0 {
			return containers[0]
		}
	}
}

// URL lists the nodes.
func (c *NATS) URL() string {
	var urls []string
	for _, n := range c.Nodes {
		urls = append(urls, "nats://"+n.Address)
	}
	return strings.Join(urls, ",")
}

// AwaitHealth waits until every node passes the manifests' startup probe.
func (c *NATS) AwaitHealth() {
	for _, n := range c.Nodes {
		for deadline := time.Now().Add(Patience); ; time.Sleep(50 * time.Millisecond) {
			status, body := Get("http://" + n.monitor + "/healthz")
			if n.Exited() || status != http.StatusOK && time.Now().After(deadline) {
				n.t.Fatalf("%s did not become healthy. Its probe gave %d %s\n%s", n.Name, status, body, n.Stderr())
			}
			if status == http.StatusOK {
				break
			}
		}
	}
}

// A Stream is the state of a JetStream stream, as the server reports it.
type Stream struct {
	Name    string
	State   struct{ Messages int }
	Cluster struct {
		Leader   string
		Replicas []struct{ Name string }
	}
}

// Streams asks a node for its streams.
func (n *Node) Streams() (streams []Stream) {
	var report struct {
		Accounts []struct {
			Streams []Stream `json:"stream_detail"`
		} `json:"account_details"`
	}
	_, body := Get("http://" + n.monitor + "/jsz?streams=true")
	must(n.t, json.Unmarshal([]byte(body), &report))
	for _, account := range report.Accounts {
		streams = append(streams, account.Streams...)
	}
	return streams
}

// Get returns the status and body at a URL, or status 0 if there is no answer.
func Get(url string) (status int, body string) {
	response, err := (&http.Client{Timeout: 30 * time.Second}).Get(url)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func probeWith(t *testing.T, url, out string, env ...string) clitest.Result {
	return clitest.StartEnv(t, env, "probe", "--tasks", "1", "--sleep", "0", "--workers", "1", "--force", "-o", out, "--nats", url).Wait()
}

func TestTokenIsDemandedAndNeverShown(t *testing.T) {
	t.Parallel()
	const token = "open-sesame"
	server, url := clitest.StartServer(t, "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--token-file", writeFile(t, t.TempDir(), "secret", []byte(token+"\r\n")))
	withToken, out := strings.Replace(url, "//", "//"+token+"@", 1), t.TempDir()
	expectExit(t, probeWith(t, url, out), 2, "NATS_TOKEN")
	wrong := probeWith(t, strings.Replace(withToken, "@", "-wrong@", 1), out)
	expectExit(t, wrong, 2, "NATS_TOKEN")
	malformed := probeWith(t, withToken+"port", out)
	expectExit(t, malformed, 2, "not of the form")

	job := clitest.Start(t, "probe", "-o", out, "--nats", withToken, "--lease", "1s", "--sleep", "1h")
	job.Await("Waiting for a worker")
	worker := clitest.StartEnv(t, []string{"BAYESQ_NATS=" + withToken}, "worker")
	worker.Await("worker ready")
	job.Signal(os.Interrupt)
	status := clitest.StartEnv(t, []string{"NATS_TOKEN=" + token}, "jobs", "status", "--format", "json", "--nats", url).Wait()
	expectExit(t, status, 0)
	help := clitest.StartEnv(t, []string{"BAYESQ_NATS=" + withToken}, "worker", "--help").Wait()
	shown := fmt.Sprint(wrong, malformed, job.Wait(), status, help, worker.Stderr(), server.Stderr())
	failOn(t, filepath.WalkDir(out, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		shown += string(data)
		return err
	}))
	if at := strings.Index(shown, token); at >= 0 {
		t.Errorf("the token shows in %q", shown[max(at-200, 0):at])
	}
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	// One self-signed certificate serves as the authority, the server and the client.
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	failOn(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{{127, 0, 0, 1}}}
	template.Subject.CommonName = "test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	failOn(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(private)
	failOn(t, err)
	cert := writeFile(t, t.TempDir(), "secret", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	key := writeFile(t, t.TempDir(), "secret", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))

	_, url := clitest.StartServer(t, "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key, "--tls-ca", cert)
	out := t.TempDir()
	expectExit(t, probeWith(t, url, out, "NATS_CERT="+cert, "NATS_KEY="+key), 2, "NATS_CA")
	if r := probeWith(t, url, out, "NATS_CA="+cert); r.Code == 0 {
		t.Error("a client with no certificate got in")
	}
	expectExit(t, probeWith(t, url, out, "NATS_CA="+cert, "NATS_CERT="+cert, "NATS_KEY="+key), 0)
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	newKey := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		failOn(t, err)
		public, err := pair.PublicKey()
		failOn(t, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, signer nkeys.KeyPair) string {
		token, err := claims.Encode(signer)
		failOn(t, err)
		return token
	}
	operator, operatorID := newKey(nkeys.CreateOperator)
	_, systemID := newKey(nkeys.CreateAccount)
	account, accountID := newKey(nkeys.CreateAccount)
	user, userID := newKey(nkeys.CreateUser)
	accountClaims := jwt.NewAccountClaims(accountID)
	accountClaims.Limits.DiskStorage = jwt.NoLimit
	config := fmt.Appendf(nil, "operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}\n",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator), accountID, sign(accountClaims, operator))
	seed, err := user.Seed()
	failOn(t, err)
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	failOn(t, err)

	_, url := clitest.StartServer(t, "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--config", writeFile(t, t.TempDir(), "secret", config))
	expectExit(t, probeWith(t, url, t.TempDir()), 2, "NATS_CREDS")
	expectExit(t, probeWith(t, url, t.TempDir(), "NATS_CREDS="+writeFile(t, t.TempDir(), "secret", creds)), 0)
}

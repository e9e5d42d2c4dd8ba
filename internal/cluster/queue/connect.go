package queue

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/bayesq/bayesq/internal/base/badinput"
)

// Options say how to reach a cluster. Credentials come from the environment, as in the nats CLI.
type Options struct {
	URL string
	// Lease applies if this process is the first to use the cluster; later ones adopt it.
	Lease time.Duration
	// Replicas is the number of copies of each stream: by default 3 on a cluster, else 1.
	Replicas int
	// Patience is how long to keep trying a server that does not answer at first.
	Patience time.Duration
	// Trouble, if set, hears when NATS stops answering, and nil when it is back.
	Trouble func(error)
	// Warn, if set, hears that a secret has crossed a network in the clear, or that a permission is lacking.
	Warn func(string)
}

// LoggingTo returns the options of a daemon, which tells its log of trouble.
func (o Options) LoggingTo(log *slog.Logger) Options {
	o.Warn = func(text string) { log.Warn(text) }
	o.Trouble = func(err error) {
		if err != nil {
			log.Warn("waiting for NATS", "error", err)
		} else {
			log.Info("NATS is back")
		}
	}
	return o
}

func (o Options) check() error {
	for server := range strings.SplitSeq(o.URL, ",") {
		// The client's own message would quote the password.
		if u, err := parseServer(server); err != nil || u.Host == "" || strings.Contains(u.RequestURI()+u.Fragment, "@") {
			return badinput.Errorf("the URL of the cluster is not of the form nats://HOST:PORT")
		}
	}
	if o.Lease != 0 && o.Lease < MinLease {
		return badinput.Errorf("the lease must be at least %v, got %v", MinLease, o.Lease)
	}
	// JetStream would refuse the streams, which looks like an outage and would be waited out for ever.
	if o.Replicas < 0 || o.Replicas > maxReplicas {
		return badinput.Errorf("--replicas must be from 1 to %d, got %d", maxReplicas, o.Replicas)
	}
	return nil
}

// Connect joins a cluster.
func Connect(ctx context.Context, options Options) (*Queue, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	address := Redact(options.URL)
	deadline := time.Now().Add(options.Patience)
	for first := true; ; first = false {
		conn, err := dial(options.URL)
		switch {
		case err == nil && options.Replicas > 1 && conn.ConnectedClusterName() == "":
			conn.Close()
			return nil, badinput.Errorf("--replicas %d needs as many nodes, and NATS at %s is a single server", options.Replicas, address)
		case err == nil:
			if isExposed(conn) && options.Warn != nil {
				options.Warn(fmt.Sprintf("NATS at %s has no TLS, so the job's data and the secret for joining cross the network in the clear", address))
			}
			return open(ctx, conn, options, jetstream.FileStorage)
		case isRejection(err):
			return nil, badinput.Errorf("cannot join NATS at %s: %w", address, explainRejection(err, givenToken(options.URL)))
		case time.Now().After(deadline):
			return nil, fmt.Errorf("cannot reach NATS at %s: %w; `bayesq server --dir DIR` starts one", address, err)
		case first && options.Trouble != nil:
			options.Trouble(err)
		}
		if err := pause(ctx, 500*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// dial connects by the TLS that the token stands for, or else as to any NATS server.
func dial(urls string) (*nats.Conn, error) {
	common := []nats.Option{
		nats.Name("bayesq"), nats.Timeout(handshakeTime), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		nats.PingInterval(5 * time.Second),
		// A request that waited in a buffer would take a task after its sender had given up.
		nats.ReconnectBufSize(-1),
	}
	if token := givenToken(""); token != "" {
		common = append(common, nats.Token(token))
	}
	token := givenToken(urls)
	if token != "" && os.Getenv("NATS_CA") == "" {
		config, err := tokenTLS(token)
		if err != nil {
			return nil, err
		}
		conn, err := nats.Connect(urls, append(common, nats.Secure(config))...)
		isOtherServer := errors.Is(err, nats.ErrSecureConnWanted) || errors.Is(err, nats.ErrTLS) && !showsAnotherToken(err)
		if !isOtherServer {
			return conn, err
		}
	}
	if strings.HasPrefix(token, privatePrefix) {
		common = append(common, nats.Secure())
	}
	return nats.Connect(urls, append(common, credentials()...)...)
}

// handshakeTime allows for a distant server on a busy machine.
const handshakeTime = 10 * time.Second

// givenToken returns the token of the URLs, or else that of the environment.
func givenToken(urls string) string {
	return cmp.Or(tokenIn(urls), strings.TrimSpace(os.Getenv("NATS_TOKEN")))
}

// tokenIn returns the token of a URL of the form nats://TOKEN@HOST, or of the first in a list.
func tokenIn(urls string) string {
	first, _, _ := strings.Cut(urls, ",")
	u, err := parseServer(first)
	if err != nil || u.User == nil {
		return ""
	}
	if _, isPassword := u.User.Password(); isPassword {
		return ""
	}
	return u.User.Username()
}

func parseServer(server string) (*url.URL, error) {
	_, rest, found := strings.Cut(server, "://")
	if !found {
		rest = server
	}
	return url.Parse("nats://" + strings.TrimSpace(rest))
}

// isExposed reports whether a connection that needed a secret leaves this machine unencrypted.
func isExposed(conn *nats.Conn) bool {
	_, notEncrypted := conn.TLSConnectionState()
	host, _, _ := net.SplitHostPort(conn.ConnectedAddr())
	return notEncrypted != nil && conn.AuthRequired() && !isLoopback(host)
}

// credentials returns what the environment offers besides a token.
func credentials() (options []nats.Option) {
	if file := os.Getenv("NATS_CREDS"); file != "" {
		options = append(options, nats.UserCredentials(file))
	}
	if user := os.Getenv("NATS_USER"); user != "" {
		options = append(options, nats.UserInfo(user, os.Getenv("NATS_PASSWORD")))
	}
	if file := os.Getenv("NATS_CA"); file != "" {
		options = append(options, nats.RootCAs(file))
	}
	if file := os.Getenv("NATS_CERT"); file != "" {
		options = append(options, nats.ClientCert(file, os.Getenv("NATS_KEY")))
	}
	return options
}

// isRejection reports whether trying to connect again would not help.
func isRejection(err error) bool {
	text := strings.ToLower(err.Error())
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(*os.PathError)) ||
		strings.Contains(text, "authoriz") || strings.Contains(text, "tls") || strings.Contains(text, "certificate") ||
		errors.Is(err, nats.ErrSecureConnWanted) || errors.Is(err, nats.ErrTokenAlreadySet)
}

// explainRejection says what to change, as far as the error and the client's settings tell.
func explainRejection(err error, token string) error {
	switch {
	case showsAnotherToken(err) && token == "":
		return errors.New("authorization failed; give its token as NATS_TOKEN")
	case showsAnotherToken(err) && os.Getenv("NATS_CA") != "":
		return errors.New("its certificate comes from its token, and not from NATS_CA; unset that")
	case showsAnotherToken(err):
		return errors.New("authorization failed, since its token is not the one given; check NATS_TOKEN")
	case errors.Is(err, nats.ErrSecureConnWanted) && strings.HasPrefix(token, privatePrefix):
		return errors.New("it offers no secure connection, and a token that `bayesq server` made is sent over no other; check the address, or unset NATS_TOKEN")
	}
	return fmt.Errorf("%w; check NATS_TOKEN, NATS_USER, NATS_PASSWORD, NATS_CREDS, NATS_CA, NATS_CERT and NATS_KEY", err)
}

// Redact removes the token or password from a NATS URL, or from a list of them.
func Redact(urls string) string {
	servers := strings.Split(urls, ",")
	for i, server := range servers {
		if at := strings.LastIndexByte(server, '@'); at >= 0 {
			scheme, _, found := strings.Cut(server[:at], "://")
			servers[i] = server[at+1:]
			if found {
				servers[i] = scheme + "://" + servers[i]
			}
		}
	}
	return strings.Join(servers, ",")
}

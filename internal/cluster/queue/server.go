package queue

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/bayesq/bayesq/internal/base/badinput"
)

// Embed starts a server inside this process and connects to it. The server
// opens no port and keeps its streams in memory; it wants an empty folder all the same.
func Embed(ctx context.Context, dir string) (*Queue, error) {
	s, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: dir, JetStreamMaxMemory: 1 << 40, JetStreamMaxStore: 1 << 40,
	})
	if err != nil {
		return nil, err
	}
	s.Start()
	conn, err := nats.Connect("", nats.InProcessServer(s), nats.Timeout(time.Minute), nats.MaxReconnects(-1))
	if err != nil {
		s.Shutdown()
		return nil, fmt.Errorf("start the queue: %w", err)
	}
	// These workers die only with the server, so no lease need lapse, even across Ctrl-Z.
	q, err := open(ctx, conn, Options{Lease: 10000 * time.Hour}, jetstream.MemoryStorage)
	if err != nil {
		s.Shutdown()
		return nil, err
	}
	q.stopServer = s.Shutdown
	return q, nil
}

// ServerOptions describe a server that other processes join.
type ServerOptions struct {
	Dir string
	// Config is a NATS configuration file, for clusters and accounts. The other options override it.
	Config string
	// Listen is HOST:PORT. Port 0 takes a free one.
	Listen string
	Token  string
	// Cert and Key replace the TLS that the token stands for. With CA too, clients must show a certificate that it signed.
	Cert, Key, CA string
	Log           *slog.Logger
}

// DefaultListen is the address of a server that is given no other.
const DefaultListen = "127.0.0.1:4222"

// A Server is a running server.
type Server struct {
	nats  *server.Server
	token string
}

// Join connects from inside the server's process, by the server's token if it has one.
// It makes no stream, so that the first job or worker still chooses the lease and the replicas.
func (s Server) Join(options Options) (*Queue, error) {
	secret := nats.Token(s.token)
	if user := os.Getenv("NATS_USER"); user != "" {
		secret = nats.UserInfo(user, os.Getenv("NATS_PASSWORD"))
	} else if file := os.Getenv("NATS_CREDS"); file != "" {
		secret = nats.UserCredentials(file)
	}
	conn, err := nats.Connect("", nats.InProcessServer(s.nats), nats.Timeout(time.Minute), nats.MaxReconnects(-1), secret)
	if err != nil {
		return nil, err
	}
	return wrap(conn, options, jetstream.FileStorage)
}

// URL returns the address at which it listens.
func (s Server) URL() string { return s.nats.ClientURL() }

// Serve runs a server until ctx ends. Once clients can connect it calls beside, whose error ends the server,
// and which must return when its context ends.
func Serve(ctx context.Context, o ServerOptions, beside func(context.Context, Server) error) error {
	options, err := o.resolve()
	if err != nil {
		return badinput.Wrap(err)
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return badinput.Wrap(err)
	}
	// NATS does not lock its folder, and two servers on one lose writes.
	lock := flock.New(filepath.Join(o.Dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return badinput.Errorf("another server is using %s", o.Dir)
	}
	defer lock.Close()
	if err := mendStreams(ctx, o.Dir); err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return badinput.Wrap(err)
	}
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s.SetLogger(serverLog{o.Log, fail}, false, false)
	s.Start()
	defer s.Shutdown()
	for running.Err() == nil && !s.ReadyForConnections(100*time.Millisecond) {
	}
	if running.Err() == nil {
		if err := beside(running, Server{s, options.Authorization}); err != nil {
			fail(err)
		}
	}
	<-running.Done()
	if ctx.Err() == nil {
		return context.Cause(running)
	}
	return nil
}

func (o ServerOptions) resolve() (options *server.Options, err error) {
	options = &server.Options{}
	if o.Config != "" {
		if options, err = server.ProcessConfigFile(o.Config); err != nil {
			return nil, err
		}
	}
	options.JetStream, options.StoreDir, options.SyncAlways, options.NoSigs = true, o.Dir, true, true
	if o.Listen == "" && options.Port == 0 {
		o.Listen = DefaultListen
	}
	if o.Listen != "" {
		host, port, err := net.SplitHostPort(o.Listen)
		if err == nil {
			options.Port, err = strconv.Atoi(port)
		}
		if err != nil {
			return nil, fmt.Errorf("--listen must be HOST:PORT, got %q", o.Listen)
		}
		options.Host = host
		if options.Port == 0 {
			options.Port = server.RANDOM_PORT
		}
	}
	if o.Token != "" {
		options.Authorization = o.Token
	}
	if o.Cert+o.Key+o.CA != "" {
		options.TLSVerify = o.CA != ""
		options.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: o.Cert, KeyFile: o.Key, CaFile: o.CA, Verify: options.TLSVerify})
		if err != nil {
			return nil, err
		}
		if o.Cert == "" {
			return nil, errors.New("TLS needs both --tls-cert and --tls-key")
		}
	}
	if err := checkGuarded(options); err != nil {
		return nil, err
	}
	return options, encryptByToken(options)
}

// encryptByToken gives the clients' port, and the routes between nodes, the token's TLS unless they have their own.
func encryptByToken(o *server.Options) error {
	if o.Authorization == "" {
		return nil
	}
	config, err := tokenTLS(o.Authorization)
	if err != nil {
		return err
	}
	// A token that is stored as a bcrypt hash is not the one that clients know.
	if o.TLSConfig == nil && !strings.HasPrefix(o.Authorization, "$2") {
		o.TLSConfig, o.TLSTimeout = config, handshakeTime.Seconds()
	}
	if o.Cluster.Port != 0 && o.Cluster.TLSConfig == nil {
		o.Cluster.TLSConfig, o.Cluster.TLSTimeout = config.Clone(), handshakeTime.Seconds()
		o.Cluster.TLSConfig.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return nil
}

// checkGuarded refuses a server that strangers could use.
func checkGuarded(o *server.Options) error {
	guarded := o.Authorization != "" || o.Password != "" || o.TLSVerify ||
		len(o.Users)+len(o.Nkeys)+len(o.TrustedOperators) > 0 && o.NoAuthUser == ""
	if !guarded && !isLoopback(o.Host) {
		return fmt.Errorf("anyone who can reach %s could run jobs and read their data; add --token-file FILE, or listen on 127.0.0.1",
			net.JoinHostPort(o.Host, strconv.Itoa(o.Port)))
	}
	if c := o.Cluster; c.Port != 0 && c.Password == "" && c.TLSConfig == nil && !isLoopback(c.Host) {
		return errors.New("anyone could join this cluster; give its routes an authorization or TLS")
	}
	return nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// serverLog passes on what an operator must see, and turns a fatal error into the server's end.
type serverLog struct {
	log  *slog.Logger
	fail context.CancelCauseFunc
}

func (l serverLog) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l serverLog) Warnf(format string, v ...any)   { l.log.Warn(fmt.Sprintf(format, v...)) }
func (l serverLog) Errorf(format string, v ...any)  { l.log.Error(fmt.Sprintf(format, v...)) }
func (l serverLog) Fatalf(format string, v ...any)  { l.fail(fmt.Errorf(format, v...)) }
func (serverLog) Debugf(string, ...any)             {}
func (serverLog) Tracef(string, ...any)             {}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/coordinator"
	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/host"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/worker"
)

// addLogFlag adds --log-json, and returns the maker of the log that it chooses.
func (a *app) addLogFlag(cmd *cobra.Command) func() *slog.Logger {
	asJSON := cmd.Flags().Bool("log-json", false, "Log a JSON object a line.")
	return func() *slog.Logger {
		if *asJSON {
			return slog.New(slog.NewJSONHandler(a.stderr, nil))
		}
		return slog.New(slog.NewTextHandler(a.stderr, nil))
	}
}

func (a *app) serverCommand() *cobra.Command {
	var options queue.ServerOptions
	var tokenFile string
	cmd := &cobra.Command{
		Use:     "server --dir DIR",
		Short:   "Run a NATS server for a small team, and drive detached jobs",
		Long:    "Run a NATS server for a small team, with a coordinator service for detached jobs. Beyond 127.0.0.1 it needs a token or client certificates.",
		Example: "bayesq server --dir queue --listen 0.0.0.0:4222 --token-file token",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Dir, "dir", "", "The `DIR` that holds the queue, and the runs of detached jobs.")
	flags.StringVar(&options.Listen, "listen", "", "Listen at `HOST:PORT`. (default "+queue.DefaultListen+")")
	flags.StringVar(&tokenFile, "token-file", "", "A `FILE` with the token that clients must give as NATS_TOKEN, made if it is missing. It turns TLS on.")
	flags.StringVar(&options.Cert, "tls-cert", "", "The `FILE` of a TLS certificate, in place of the one derived from the token.")
	flags.StringVar(&options.Key, "tls-key", "", "The `FILE` of that certificate's key.")
	flags.StringVar(&options.CA, "tls-ca", "", "Demand client certificates signed by the authority in `FILE`.")
	flags.StringVar(&options.Config, "config", "", "A NATS configuration `FILE`, for accounts or several nodes.")
	service := addServiceFlags(cmd)
	noService := flags.Bool("no-coordinator", false, "Leave detached jobs to a coordinator service elsewhere.")
	requireFlags(cmd, "dir")
	newLog := a.addLogFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Log = newLog()
		if tokenFile != "" {
			var err error
			if options.Token, err = readToken(tokenFile, options.Log); err != nil {
				return badinput.Errorf("--token-file: %w", err)
			}
		}
		return queue.Serve(cmd.Context(), options, func(ctx context.Context, server queue.Server) error {
			service.Dir, service.Log = options.Dir, options.Log
			ready := func() { options.Log.Info("server ready", "url", server.URL()) }
			if *noService {
				ready()
				return nil
			}
			q, err := server.Join(queue.Options{}.LoggingTo(options.Log))
			if err != nil {
				options.Log.Warn("no coordinator service runs here, since it cannot join; give it NATS_USER and NATS_PASSWORD, or NATS_CREDS", "error", err)
				ready()
				return nil
			}
			defer q.Close()
			return coordinator.Serve(host.With(ctx, host.Host{Queue: q, Ready: ready}), *service)
		})
	}
	return cmd
}

// addServiceFlags adds what a coordinator service takes, inside a server or on its own.
func addServiceFlags(cmd *cobra.Command) *coordinator.ServiceOptions {
	var o coordinator.ServiceOptions
	flags := cmd.Flags()
	flags.StringVar(&o.Store, "store", "", "The store of the detached jobs that have one: a `DIR` or an s3:// URL.")
	flags.StringArrayVar(&o.AllowRead, "allow-read", nil, "Let detached jobs read under a `DIR` or an s3:// URL, which spares an upload. May be repeated.")
	flags.Var((*byteSize)(&o.Memory), "memory", "Memory budget of each detached job. (default half of what the machine allows)")
	flags.StringVar(&o.TempDir, "temp-dir", "", "The `DIR` for the inputs of running jobs. (default the system's)")
	return &o
}

func (a *app) coordinatorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "coordinator --nats URL --dir DIR",
		Short: "Drive the detached jobs of a cluster",
		Long: "Drive the detached jobs of a cluster whose NATS is not `bayesq server`, which does so itself.\n" +
			"Started again with the same --dir, it goes on with every job. It runs no command, and reads no file that its flags do not allow.",
		Example: "bayesq coordinator --nats nats://127.0.0.1:4222 --dir jobs",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().SortFlags = false
	cluster := addClusterFlags(cmd).withLease(cmd)
	dir := cmd.Flags().String("dir", "", "Where it keeps the jobs and their runs: a `DIR` or an s3:// URL.")
	options := addServiceFlags(cmd)
	requireFlags(cmd, "dir")
	newLog := a.addLogFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		nats, err := cluster.options()
		if err != nil {
			return err
		}
		options.NATS, options.Lease, options.Replicas, options.Dir, options.Log = nats.URL, nats.Lease, nats.Replicas, *dir, newLog()
		return coordinator.Serve(cmd.Context(), *options)
	}
	return cmd
}

// readToken returns the token in a file, which it makes if there is none.
func readToken(path string, log *slog.Logger) (string, error) {
	text, err := textio.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		token := queue.NewToken()
		log.Info("made a token; copy its file to the other machines", "file", path)
		return token, os.WriteFile(path, []byte(token+"\n"), 0o600)
	}
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return token, err
}

func (a *app) workerCommand() *cobra.Command {
	var options worker.Options
	var commands []string
	cmd := &cobra.Command{
		Use:   "worker --nats URL",
		Short: "Take tasks from a cluster",
		Long: "Take tasks from a cluster. SIGTERM or Ctrl-C checkpoints them and hands them back.\n" +
			"A worker runs no command and reads no file that its flags do not allow.",
		Example: "bayesq worker --nats nats://127.0.0.1:4222 --allow-command 'python3 train.py' --idle-exit 10m",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	cluster := addClusterFlags(cmd).withLease(cmd)
	resources := addResourceFlags(cmd, "the cores", "none: only jobs that keep theirs in NATS")
	flags.StringSliceVar(&options.Kinds, "kinds", nil, "Take only the kinds of job in a `LIST` such as mcmc,ngram.")
	flags.StringArrayVar(&commands, "allow-command", nil, "Allow commands that start with exactly these `WORDS`. May be repeated.")
	flags.BoolVar(&options.AllowFiles, "allow-files", false, "Allow a study to bring its files, and so any code under an allowed command's name.")
	flags.StringArrayVar(&options.AllowRead, "allow-read", nil, "Allow reading under a `DIR` or an s3:// URL, which spares an upload. May be repeated.")
	flags.StringSliceVar(&options.AllowEnv, "allow-env", nil, "Allow jobs to set a variable, such as PYTHONPATH, whose `NAME` can load code.")
	flags.StringVar(&options.Workdir, "workdir", "", "The `DIR` in which commands run. (default the working folder)")
	flags.DurationVar(&options.IdleExit, "idle-exit", 0, "Leave after this `TIME` without a task.")
	flags.StringVar(&options.Metrics, "metrics", "", "Serve /metrics, /healthz and /readyz at `HOST:PORT`.")
	flags.StringVar(&options.Name, "name", "", "The worker's `NAME` in progress and reports. (default HOST-PID)")
	newLog := a.addLogFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		nats, err := cluster.options()
		if err != nil {
			return err
		}
		for _, command := range commands {
			words, err := shellquote.Split(command)
			if err != nil {
				return badinput.Errorf("--allow-command %q: %w", command, err)
			}
			options.AllowCommands = append(options.AllowCommands, words)
		}
		restore, err := resources.apply(false)
		if err != nil {
			return err
		}
		defer restore()
		options.NATS, options.Lease, options.Replicas = nats.URL, nats.Lease, nats.Replicas
		options.Slots, options.GPUs, options.Store = resources.workers, resources.gpus, resources.store
		options.Memory, options.TempDir, options.Log = int64(resources.memory), resources.tempDir, newLog()
		return worker.Run(cmd.Context(), options)
	}
	return cmd
}

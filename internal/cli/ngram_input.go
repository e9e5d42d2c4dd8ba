package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/lmindex"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// findModel returns a run folder or an ARPA file, here or in S3.
func findModel(ctx context.Context, location string) (*lmindex.Model, error) {
	if !store.IsURL(location) {
		return lmindex.LocalModel(location)
	}
	if folder, err := run.Open(ctx, location); err == nil {
		return lmindex.RunModel(location, func(name string) (lmfile.File, error) { return folder.OpenFile(ctx, name) })
	}
	stamp, err := store.FingerprintFile(ctx, location)
	if err != nil {
		return nil, err
	}
	f, err := store.OpenFile(ctx, location)
	if err != nil {
		return nil, err
	}
	return lmindex.ARPAModel(location, f, stamp), nil
}

// openModel makes a model ready for queries, and says so if that takes long.
func openModel(ctx context.Context, p *printer, location string) (*ngram.Model, error) {
	noted := make(chan struct{})
	notice := time.AfterFunc(time.Second, func() {
		defer close(noted)
		p.note("Indexing %s, once; later queries start at once.", location)
	})
	defer func() {
		if !notice.Stop() {
			<-noted // The caller prints next.
		}
	}()
	path := location
	if store.IsURL(location) {
		remote, err := findModel(ctx, location)
		if err != nil {
			return nil, modelError(ctx, err)
		}
		defer remote.Close()
		index, err := remote.Index(ctx)
		if err != nil {
			return nil, modelError(ctx, err)
		}
		defer index.Close()
		if path = index.Path; path == "" {
			return nil, errors.New("a model in S3 needs a cache folder for its index; set HOME or XDG_CACHE_HOME to one that can be written")
		}
	}
	model, err := ngram.Open(ctx, path)
	return model, modelError(ctx, err)
}

func modelError(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return badinput.Wrap(err)
}

// modelCommand completes a command whose first argument is a model.
func modelCommand(a *app, cmd *cobra.Command, do func(ctx context.Context, p *printer, model *ngram.Model, args []string) error) *cobra.Command {
	return a.printCommand(cmd, func(ctx context.Context, p *printer, args []string) error {
		model, err := openModel(ctx, p, args[0])
		if err != nil {
			return err
		}
		defer model.Close()
		return do(ctx, p, model, args[1:])
	})
}

// textInput is the text that a query reads, and the flags that describe it.
type textInput struct {
	corpus.Format
	threads int
}

func (in *textInput) addFlags(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.StringVar(&in.TextField, "text-field", "", "The `FIELD` of JSON Lines or Parquet that holds the text. (default text)")
	flags.StringVar(&in.Encoding, "encoding", "", "The `ENCODING` of the text, such as latin1 or gb18030. (default utf-8)")
	flags.BoolVar(&in.SkipInvalid, "skip-invalid", false, "Skip and count lines that are not valid in the encoding, or as JSON records.")
	flags.IntVar(&in.threads, "workers", 0, "Use `N` threads. (default the cores)")
	return cmd
}

// mapText calls work with the records of the files, or of standard input if there
// are none, on several threads, and use with the results in order.
func mapText[T any](ctx context.Context, p *printer, in *textInput, patterns []string, work func([][]byte) []T, use func([]corpus.Mapped[T]) error) error {
	if len(patterns) == 0 {
		patterns = []string{corpus.Stdin}
	}
	names, err := corpus.Find(ctx, patterns)
	if err != nil {
		return err
	}
	threads := in.threads
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	for _, name := range names {
		records, file, err := in.open(ctx, p, name)
		if err != nil {
			return badinput.Wrap(err)
		}
		first := true
		err = corpus.Map(ctx, records, threads, work, func(batch []corpus.Mapped[T]) error {
			if first && len(batch) > 0 && hasLoneCRs(batch[0].Text) {
				p.warn("%s: lines seem to end in CR alone, which counts as a space; convert them to LF", name)
			}
			first = first && len(batch) == 0
			return use(batch)
		})
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		if records.Skipped() > 0 {
			p.warn("%s: lines skipped because they could not be read: %d", name, records.Skipped())
		}
	}
	return nil
}

func hasLoneCRs(text []byte) bool {
	return bytes.ContainsRune(bytes.TrimSpace(text), '\r') && !bytes.Contains(text, []byte("\r\n"))
}

func (in *textInput) open(ctx context.Context, p *printer, name string) (records corpus.Reader, file io.Closer, err error) {
	switch {
	case name == corpus.Stdin:
		records, err = corpus.NewReader(corpus.StdinName, p.in, in.Format)
		return records, io.NopCloser(nil), err
	case corpus.IsStream(name):
		var pipe *os.File
		if pipe, err = os.Open(name); err != nil {
			return nil, nil, err
		}
		records, err = corpus.NewReader(name, pipe, in.Format)
		file = pipe
	default:
		var f store.File
		if f, err = store.OpenFile(ctx, name); err != nil {
			return nil, nil, err
		}
		records, err = corpus.Open(name, f, corpus.Range{End: f.Size()}, in.Format)
		file = f
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return records, file, nil
}

package cli

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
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
		if !corpus.IsStream(location) { // whose index is not kept
			p.note("Indexing %s, once; later queries start at once.", location)
		}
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
	flags.StringVar(&in.TextField, "text-field", "", "The `FIELD` or column that holds the text; meta.text names a nested one. (default text)")
	flags.StringVar(&in.Encoding, "encoding", "", "The `ENCODING` of the text, such as latin1 or gb18030. (default utf-8)")
	flags.BoolVar(&in.SkipInvalid, "skip-invalid", false, "Skip and count lines that are not valid in the encoding, or as JSON records.")
	flags.IntVar(&in.threads, "workers", 0, "Use `N` threads. (default the cores)")
	return cmd
}

// A textFile is a file that a query reads, or a member of one that is a tar.
type textFile struct {
	corpus.Input
	// amongOthers is set unless the user named this file alone, so that output must say where a row is from.
	amongOthers bool
}

// mapText calls work with the records of the files, or of standard input if there
// are none, on several threads, and use with the results in order.
func mapText[T any](ctx context.Context, p *printer, in *textInput, patterns []string, work func([][]byte) []T, use func(textFile, []corpus.Mapped[T]) error) error {
	if len(patterns) == 0 {
		patterns = []string{corpus.Stdin}
	}
	found, err := corpus.Find(ctx, patterns)
	if err != nil {
		return err
	}
	threads := in.threads
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	var read, skipped int64
	passedOver, alone := found.PassedOver(), len(patterns) == 1 && slices.Equal(found.Files, patterns)
	for _, name := range found.Files {
		members, err := in.read(ctx, p, name, func(records corpus.Input) error {
			file := textFile{records, !alone || records.Name != textName(name)}
			err := corpus.Map(ctx, records, threads, work, func(batch []corpus.Mapped[T]) error {
				read += int64(len(batch))
				return use(file, batch)
			})
			skipped += records.Skipped()
			if err == nil && records.Skipped() > 0 {
				p.warn("%s: lines skipped because they could not be read: %d", records.Name, records.Skipped())
			}
			return err
		})
		if err != nil {
			return err
		}
		passedOver.Add(members)
	}
	if passedOver.Count > 0 {
		p.warn("%s", passedOver)
	}
	if read == 0 && skipped > 0 {
		return badinput.Errorf("no line could be read; leave out --skip-invalid to see why")
	}
	return nil
}

// textName returns what messages call a file that corpus.Find returned.
func textName(name string) string {
	if name == corpus.Stdin {
		return corpus.StdinName
	}
	return name
}

// read takes a pipe as it comes, so that each line is answered at once.
func (in *textInput) read(ctx context.Context, p *printer, name string, use func(corpus.Input) error) (corpus.PassedOver, error) {
	if name == corpus.Stdin {
		return corpus.ReadStream(corpus.StdinName, p.in, in.Format, use)
	}
	if corpus.IsStream(name) {
		pipe, err := os.Open(name)
		if err != nil {
			return corpus.PassedOver{}, badinput.Wrap(err)
		}
		defer pipe.Close()
		return corpus.ReadStream(name, pipe, in.Format, use)
	}
	f, err := store.OpenFile(ctx, name)
	if err != nil {
		return corpus.PassedOver{}, badinput.Wrap(err)
	}
	defer f.Close()
	return corpus.Read(name, f, corpus.Range{End: f.Size()}, in.Format, use)
}

// recordRows prints rows about the records of text. Over several files, a last column says which each is from.
type recordRows struct {
	p       *printer
	columns []string
	out     *rowWriter // once the first file shows whether there are several
}

func (p *printer) recordRows(columns ...string) *recordRows {
	return &recordRows{p: p, columns: columns}
}

func (r *recordRows) writer(from textFile) *rowWriter {
	if r.out == nil {
		if from.amongOthers {
			r.columns = append(r.columns, "file")
		}
		r.out = r.p.stream(r.columns...)
	}
	return r.out
}

func (r *recordRows) row(from textFile, cells ...any) error {
	if from.amongOthers {
		cells = append(cells, from.Name)
	}
	return r.writer(from).row(cells...)
}

func (r *recordRows) flush(from textFile) error { return r.writer(from).flush() }

func (r *recordRows) close() error { return r.writer(textFile{}).close() }

package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
)

// A format is a value of --format.
type format string

const (
	formatTable format = "table"
	formatJSON  format = "json"
	formatCSV   format = "csv"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(text string) error {
	if *f = format(strings.ToLower(text)); *f != formatTable && *f != formatJSON && *f != formatCSV {
		return errors.New("it must be table, json or csv")
	}
	return nil
}

// A printer writes results to standard output in the chosen format, and all else to standard error.
type printer struct {
	format format
	in     io.Reader
	out    io.Writer
	stderr io.Writer
}

// printerFor adds --format to cmd, and returns the printer that it sets.
func (a *app) printerFor(cmd *cobra.Command) *printer {
	p := &printer{format: formatTable, in: a.stdin, out: a.stdout, stderr: a.stderr}
	cmd.Flags().Var(&p.format, "format", "How to print results: table, json or csv.")
	completeWith(cmd, "format", "table", "json", "csv")
	return p
}

// printCommand completes a command that prints results.
func (a *app) printCommand(cmd *cobra.Command, print func(ctx context.Context, p *printer, args []string) error) *cobra.Command {
	p := a.printerFor(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return print(cmd.Context(), p, args) }
	return cmd
}

func (p *printer) isJSON() bool { return p.format == formatJSON }

func (p *printer) isTable() bool { return p.format == formatTable }

// say prints a line of prose, which only the table format counts as a result.
func (p *printer) say(format string, args ...any) {
	out := p.stderr
	if p.isTable() {
		out = p.out
	}
	fmt.Fprintln(out, strings.TrimSuffix(fmt.Sprintf(format, args...), "\n"))
}

// note prints a line that is never a result.
func (p *printer) note(format string, args ...any) { fmt.Fprintf(p.stderr, format+"\n", args...) }

func (p *printer) warn(format string, args ...any) {
	fmt.Fprintf(p.stderr, "warning: %s\n", fmt.Sprintf(format, args...))
}

func (p *printer) warnAll(warnings []string) {
	for _, warning := range warnings {
		p.warn("%s", warning)
	}
}

// files lists the named files of a run, and those that every run has.
func (p *printer) files(f *run.Folder, names ...string) {
	for _, name := range []string{run.ResultFile, run.ReportFile} {
		if !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	p.say("\nFiles in %s: %s", f.Location, strings.Join(names, ", "))
}

// next suggests the command that one would run now.
func (p *printer) next(command string) { p.say("Next: %s", command) }

// json prints any value as JSON.
func (p *printer) json(value any) error {
	encoder := json.NewEncoder(p.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// table prints rows. In JSON they are a list of objects.
func (p *printer) table(columns []string, rows [][]any) error {
	w := p.stream(columns...)
	w.lookahead = len(rows)
	for _, row := range rows {
		if err := w.row(row...); err != nil {
			return err
		}
	}
	return w.close()
}

// record prints one row. In JSON it is an object, and in a table a line for each column.
func (p *printer) record(columns []string, cells []any) error {
	switch p.format {
	case formatCSV:
		return p.table(columns, [][]any{cells})
	case formatJSON:
		object, err := appendObject(nil, columns, cells)
		if err != nil {
			return err
		}
		return p.json(json.RawMessage(object))
	}
	width := 0
	for _, name := range columns {
		width = max(width, progress.Width(name))
	}
	for i, name := range columns {
		p.say("%s%s  %s", name, spaces(width-progress.Width(name)), tableText(cells[i]))
	}
	return nil
}

// stream starts a table that may be too long to hold.
func (p *printer) stream(columns ...string) *rowWriter {
	return &rowWriter{format: p.format, out: bufio.NewWriter(p.out), columns: columns, lookahead: 1000}
}

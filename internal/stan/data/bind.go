package data

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// Options say how tables bind.
type Options struct {
	// Columns binds variables to columns of other names; several columns make a matrix.
	Columns map[string][]string
	// DropMissing leaves out the rows with a gap in a bound column, which are otherwise errors.
	DropMissing bool
	// Earlier, if set, fixes the codes of text to those of an earlier binding.
	Earlier Labels
	// Partial leaves out the variables that the files lack, which are otherwise errors.
	Partial bool
}

// Bound is a program's data, gathered from its files.
type Bound struct {
	Name     string // for messages: the files' names
	JSON     []byte // for ParseJSON or CmdStan; a lone JSON file is passed through
	Labels   Labels
	Dropped  int      // rows
	Notes    []string // what was coded or assumed, for the user to see
	Warnings []string // of dropped rows, and of groups whose names look alike
}

// Bind gathers the variables of p's data block from files. p need not be checked.
// Values that come from JSON are checked only when they are read.
func Bind(p *syntax.Program, files []File, options Options) (*Bound, error) {
	b := newBinder(p, options)
	if err := b.open(files); err != nil {
		return nil, err
	}
	if len(b.sheets) == 0 && len(files) == 1 {
		return &b.Bound, nil
	}
	return b.gather()
}

// gather binds the files that are open.
func (b *binder) gather() (*Bound, error) {
	for _, step := range []func() error{b.findSources, b.selectRows, b.findLevels, b.alignGroups, b.readColumns, b.requireAll} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	b.Labels.findSizes(b.program)
	b.JSON = b.encode()
	return &b.Bound, nil
}

type binder struct {
	Bound
	Options
	program  *syntax.Program
	decls    []*syntax.Decl
	byName   map[string]*syntax.Decl
	sets     []*Set
	sheets   []*sheet
	bindings []*binding
	values   map[string]value
}

// sheet is a table, with the rows of it that are used.
type sheet struct {
	*table.Table
	rows []int
}

// binding is a container whose first index runs over the rows of a table.
type binding struct {
	*syntax.Decl
	sheet   *sheet
	columns []*table.Cells
}

// value is a variable as JSON text.
type value struct {
	json   string
	origin string // completes "because"
}

func newBinder(p *syntax.Program, options Options) *binder {
	b := &binder{Options: options, program: p, decls: p.Decls(syntax.Data), byName: map[string]*syntax.Decl{}, values: map[string]value{}}
	b.Labels = Labels{map[string][]string{}, map[string]Coding{}, map[string][]string{}}
	for _, d := range b.decls {
		b.byName[d.Name] = d
	}
	return b
}

func (b *binder) notef(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

func (b *binder) open(files []File) error {
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
		f, err := f.unpacked()
		if err == nil {
			f.Content, err = AsJSON(f.Name, f.Content)
		}
		switch {
		case err != nil:
			return err
		case isRDump(f.Name) || f.isStanJSON():
			if len(files) == 1 {
				b.JSON = f.Content // it is passed through, and parsed once, by whoever reads it
				continue
			}
			set, err := ParseJSON(f.Name, f.Content)
			if err != nil {
				return err
			}
			b.sets = append(b.sets, set)
		default:
			t, err := table.Parse(f.Name, f.Content)
			if err != nil {
				return err
			}
			b.sheets = append(b.sheets, &sheet{Table: t})
		}
	}
	b.Name = strings.Join(names, ", ")
	return b.checkColumnsOption()
}

func (b *binder) checkColumnsOption() error {
	if len(b.Columns) > 0 && len(b.sheets) == 0 && !b.Partial {
		return errors.New("columns is given, but no data file is a table")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Columns)) {
		if b.byName[name] == nil {
			return fmt.Errorf("columns: the model's data block has no variable %q%s; write VARIABLE: COLUMN",
				name, spell.Hint(name, slices.Sorted(maps.Keys(b.byName))))
		}
		if len(b.Columns[name]) == 0 {
			return fmt.Errorf("columns: %s names no column", name)
		}
	}
	return nil
}

// findSources takes each variable from a JSON file, or picks its columns.
func (b *binder) findSources() error {
	for _, d := range b.decls {
		err := b.takeJSON(d)
		if err == nil {
			err = b.takeColumns(d)
		}
		if err != nil {
			return declared(d, err)
		}
	}
	return nil
}

func (b *binder) takeJSON(d *syntax.Decl) error {
	for _, set := range b.sets {
		if !set.Has(d.Name) {
			continue
		}
		text := strings.Join(strings.Fields(set.raw(d.Name)), " ")
		if earlier, ok := b.values[d.Name]; ok && earlier.json != text {
			return fmt.Errorf("%s: %s is given twice, because %s too; keep one", set.name, d.Name, earlier.origin)
		}
		b.values[d.Name] = value{text, set.name + " gives it"}
	}
	return nil
}

func (b *binder) takeColumns(d *syntax.Decl) error {
	s, columns, err := b.findColumns(d)
	t := d.Type.Type
	given, isGiven := b.values[d.Name]
	switch {
	case err != nil || s == nil:
		return err
	case isGiven && t.IsScalar() && b.Columns[d.Name] == nil:
		return nil
	case isGiven:
		return fmt.Errorf("%s: %s is given twice, because %s too; keep one", s.Name(), d.Name, given.origin)
	case t.Base == types.Tuple || t.Rank() > 2:
		return fmt.Errorf("%s: a table cannot hold %s, which is %s; give it in a JSON file beside the table", s.Name(), d.Name, t)
	case t.Rank() < 2 && columns[0].IsList():
		return fmt.Errorf("%s: column %q holds lists, but %s is %s; a column of lists binds to a matrix, or an array of vectors", s.Name(), columns[0].Name(), d.Name, t)
	case t.Rank() < 2 && len(columns) > 1:
		return fmt.Errorf("columns: %s is %s, so it takes one column, got %d", d.Name, t, len(columns))
	case t.IsScalar():
		return b.takeConstant(d, s, columns[0])
	}
	v := &binding{Decl: d, sheet: s}
	for _, c := range columns {
		places, err := c.Spread()
		if err != nil {
			return err
		}
		v.columns = append(v.columns, places...)
	}
	b.bindings = append(b.bindings, v)
	return nil
}

// findColumns returns the columns for d, or a nil sheet. Among tables that have
// them, it prefers the one with the most variables of d's length.
func (b *binder) findColumns(d *syntax.Decl) (best *sheet, columns []*table.Cells, err error) {
	most := 0
	for _, s := range b.sheets {
		found := b.columnsIn(s, d)
		if found == nil {
			continue
		}
		peers := 0
		for _, other := range b.decls {
			if lengthName(other) == lengthName(d) && b.columnsIn(s, other) != nil {
				peers++
			}
		}
		if peers == most && d.Type.Type.Rank() > 0 && s.Len() == best.Len() {
			return nil, nil, fmt.Errorf("both %s and %s have a column for %s; keep one", best.Name(), s.Name(), d.Name)
		}
		if peers > most || peers == most && s.Len() > best.Len() {
			best, columns, most = s, found, peers
		}
	}
	if best == nil && b.Columns[d.Name] != nil && !b.Partial {
		return nil, nil, b.absentColumn(b.Columns[d.Name])
	}
	return best, columns, nil
}

func (b *binder) columnsIn(s *sheet, d *syntax.Decl) []*table.Cells {
	names := b.Columns[d.Name]
	if names == nil {
		// A column "n" is not N's if the model has an n too.
		if c, ok := s.Lookup(d.Name); ok && (c.Name() == d.Name || b.byName[c.Name()] == nil) {
			return []*table.Cells{c}
		}
		return nil
	}
	columns := make([]*table.Cells, len(names))
	for i, name := range names {
		var ok bool
		if columns[i], ok = s.Lookup(name); !ok {
			return nil
		}
	}
	return columns
}

func (b *binder) absentColumn(names []string) error {
	var errs []error
	for _, s := range b.sheets {
		for _, name := range names {
			if _, err := s.Column(name); err != nil {
				errs = append(errs, err)
				break
			}
		}
	}
	return errors.Join(errs...)
}

// isSize reports whether the variable name enters the size of any block's variable.
func (b *binder) isSize(name string) bool {
	for block := syntax.Data; block <= syntax.GeneratedQuantities; block++ {
		for _, d := range b.program.Decls(block) {
			if slices.ContainsFunc(d.Type.Sizes, func(e syntax.Expr) bool { return mentions(e, name) }) {
				return true
			}
		}
	}
	return false
}

// requireAll names a variable that nothing gave, containers first, since they set the sizes.
func (b *binder) requireAll() error {
	if len(b.sheets) == 0 || b.Partial {
		return nil
	}
	var scalar *syntax.Decl
	for _, d := range b.decls {
		if _, ok := b.values[d.Name]; ok || b.hasZeroSize(d) {
			continue
		}
		if d.Type.Type.Rank() > 0 {
			example := map[bool]string{false: "COLUMN", true: "[COLUMN, COLUMN]"}[d.Type.Type.Rank() > 1]
			return declared(d, fmt.Errorf("%w\n  bind %s with columns: {%[2]s: %s}, or give it in a JSON file", b.absentColumn([]string{d.Name}), d.Name, example))
		}
		if scalar == nil {
			scalar = d
		}
	}
	if scalar == nil {
		return nil
	}
	advice := fmt.Sprintf(`give it in a JSON file beside the table, as {"%s": ...}`, scalar.Name)
	if scalar.Type.Type.Is(types.Int) && b.isSize(scalar.Name) {
		advice += fmt.Sprintf("; or, if it counts groups, declare the groups as int<lower=1, upper=%s>", scalar.Name)
	}
	return declared(scalar, fmt.Errorf("%s: no value for %s; %s", b.Name, scalar.Name, advice))
}

func (b *binder) hasZeroSize(d *syntax.Decl) bool {
	return slices.ContainsFunc(d.Type.Sizes, func(e syntax.Expr) bool {
		n, ok := b.known(e)
		return ok && n == 0
	})
}

// encode writes the values on one line, in the order of their declarations.
func (b *binder) encode() []byte {
	out := []byte("{")
	for _, d := range b.decls {
		if v, ok := b.values[d.Name]; ok {
			if len(out) > 1 {
				out = append(out, ", "...)
			}
			out = append(fmt.Appendf(out, "%q: ", d.Name), v.json...)
		}
	}
	return append(out, "}\n"...)
}

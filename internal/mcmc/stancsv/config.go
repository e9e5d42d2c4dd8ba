// Package stancsv speaks CmdStan's two formats: its tree of arguments, and the CSV files whose comments repeat them.
// The contract is what cmdstanpy and cmdstanr send and parse.
package stancsv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The release of CmdStan whose language and arguments are followed.
const (
	Major, Minor, Patch = "2", "39", "0"
	Version             = Major + "." + Minor + "." + Patch
)

// A Config is the arguments of one call of a model's executable. An argument is named by itself or, where two
// share a name, with its group, as in "data.file". One that the chosen method lacks reads as zero.
type Config struct{ root *node }

// Parse reads a command line. As in CmdStan, an argument belongs to the innermost open group that has one of its name.
func Parse(args ...string) (*Config, error) {
	c := &Config{newTree()}
	method, open := c.root.children[0], []*node{c.root}
	for _, arg := range args {
		name, text, hasValue := strings.Cut(arg, "=")
		if !hasValue && method.child(name) != nil && (!method.given || method.value == name) {
			name, text, hasValue = method.name, name, true
		}
		var n *node
		for n == nil && len(open) > 0 {
			n = open[len(open)-1].child(name)
			if n == nil {
				open = open[:len(open)-1]
			}
		}
		if n == nil || hasValue != (n.rule != nil || n.isChoice) {
			return nil, fmt.Errorf("%s is either mistyped or misplaced.", arg) //nolint:staticcheck // cmdstanr looks for the full stop
		}
		if hasValue {
			if err := n.set(text); err != nil {
				return nil, err
			}
		}
		if n.isChoice {
			open = append(open, n.child(n.value))
		} else if n.rule == nil {
			open = append(open, n)
		}
	}
	if !method.given {
		return nil, errors.New("A method must be specified! It is one of " + method.options()) // CmdStan's words, which cmdstanr looks for
	}
	return c, nil
}

func (n *node) child(name string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.name == name }); i >= 0 {
		return n.children[i]
	}
	return nil
}

func (n *node) options() string {
	var names []string
	for _, option := range n.children {
		names = append(names, option.name)
	}
	return strings.Join(names, ", ")
}

func (n *node) set(text string) error {
	printed, ok, valid := text, n.child(text) != nil, n.options()
	if n.rule != nil {
		printed, ok = n.rule.check(text)
		valid = n.rule.words
	}
	if !ok {
		return fmt.Errorf("%s is not a valid value for %q. Valid values: %s", text, n.name, valid)
	}
	n.value, n.given = printed, true
	return nil
}

// active returns the children that apply: of a choice, only the chosen one.
func (n *node) active() []*node {
	if n.isChoice {
		return []*node{n.child(n.value)}
	}
	return n.children
}

// walk visits the arguments under n that apply, in order.
func (n *node) walk(depth int, visit func(n, parent *node, depth int)) {
	for _, child := range n.active() {
		visit(child, n, depth)
		child.walk(depth+1, visit)
	}
}

func (c *Config) find(name string) *node {
	found := new(node)
	c.root.walk(0, func(n, parent *node, _ int) {
		if n.name == name || parent.name+"."+n.name == name {
			found = n
		}
	})
	return found
}

// Clone returns a copy that Set on either does not change in the other.
func (c *Config) Clone() *Config { return &Config{c.root.clone()} }

func (n node) clone() *node {
	n.children = slices.Clone(n.children)
	for i, child := range n.children {
		n.children[i] = child.clone()
	}
	return &n
}

// Method returns the name of the method, such as "sample".
func (c *Config) Method() string { return c.Text("method") }

// Text returns an argument as it is printed.
func (c *Config) Text(name string) string { return c.find(name).value }

// Given reports whether the command line had an argument.
func (c *Config) Given(name string) bool { return c.find(name).given }

// Bool returns an argument that is true or false.
func (c *Config) Bool(name string) bool { return c.Text(name) == "true" }

// Int returns an argument that is a whole number.
func (c *Config) Int(name string) int {
	n, _ := strconv.Atoi(c.Text(name)) // Parse has checked it
	return n
}

// Float returns an argument that is a number.
func (c *Config) Float(name string) float64 {
	x, _ := strconv.ParseFloat(c.Text(name), 64) // Parse has checked it
	return x
}

// Set gives an argument a value, as the command line would have.
func (c *Config) Set(name string, value any) {
	n := c.find(name)
	n.value, n.given = fmt.Sprint(value), true
}

// Unsupported names the arguments that bayesq cannot honour.
func (c *Config) Unsupported() (err error) {
	if c.Method() == "variational" {
		return errors.New("bayesq has no method variational (ADVI). Use pathfinder, which is faster and says how far to trust it")
	}
	c.root.walk(0, func(n, _ *node, _ int) {
		if n.unsupported != "" && n.value != n.standard {
			err = errors.Join(err, fmt.Errorf("bayesq cannot honour %s=%s: %s. Leave it out", n.name, n.value, n.unsupported))
		}
	})
	return err
}

// oneLine keeps a user's text within its comment.
var oneLine = strings.NewReplacer("\n", " ", "\r", " ")

// Print lists the arguments as CmdStan does, each line after a prefix.
func (c *Config) Print(out io.Writer, prefix string) {
	c.root.walk(0, func(n, parent *node, depth int) {
		line := prefix + strings.Repeat("  ", depth) + n.name
		if n.rule == nil && !n.isChoice {
			if parent.name != "metric" {
				fmt.Fprintln(out, line)
			}
			return
		}
		line += " = " + oneLine.Replace(n.value)
		if !n.given {
			line += " (Default)"
		}
		fmt.Fprintln(out, line)
	})
}

// Usage lists every argument, with its default.
func Usage(out io.Writer) {
	var list func(n *node, indent string)
	list = func(n *node, indent string) {
		for _, child := range n.children {
			line := indent + child.name
			if child.rule != nil || child.isChoice {
				line += "=" + child.standard
			}
			if child.unsupported != "" {
				line += "  (no other value: " + child.unsupported + ")"
			}
			if child.name != "variational" {
				fmt.Fprintln(out, line)
				list(child, indent+"  ")
			}
		}
	}
	list(newTree(), "  ")
}

// JSON returns what save_cmdstan_config writes.
func (c *Config) JSON(model string) ([]byte, error) {
	fields := []string{
		field("stan_major_version", Major), field("stan_minor_version", Minor), field("stan_patch_version", Patch),
		field("model_name", model), field("written_by", writer()),
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, []byte("{"+strings.Join(append(fields, c.root.fields()...), ",")+"}\n"), "", "  ")
	return indented.Bytes(), err
}

func field(name, text string) string {
	quoted, _ := json.Marshal(text) // a string always has a form in JSON
	return fmt.Sprintf("%q:%s", name, quoted)
}

// fields returns the members of a group's object in JSON, in the order of the tree.
func (n *node) fields() (fields []string) {
	if n.isChoice {
		fields = append(fields, field("value", n.value))
	}
	for _, child := range n.active() {
		switch {
		case child.rule == nil && len(child.children) > 0:
			fields = append(fields, fmt.Sprintf("%q:{%s}", child.name, strings.Join(child.fields(), ",")))
		case child.rule == nil:
		case child.rule.quoted:
			fields = append(fields, field(child.name, child.value))
		default:
			fields = append(fields, fmt.Sprintf("%q:%s", child.name, child.value))
		}
	}
	return fields
}

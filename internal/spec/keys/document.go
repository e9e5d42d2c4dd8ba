package keys

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// A Document is a job as the user wrote it: a file, the settings laid over it,
// and the place of every value.
type Document struct {
	// Workdir is set if the document is of another machine, and is the folder there to which its paths are relative.
	// Home is then what ~ means.
	Workdir, Home string

	file   string
	root   *yaml.Node
	flags  map[*yaml.Node]string // the nodes that come from the command line, and from which flag
	raw    map[*yaml.Node]bool   // those of them whose reading depends on the key's type
	places map[string]*yaml.Node // by dotted path, once decoded
	values int
}

// Empty returns a document with no file behind it.
func Empty() *Document {
	return &Document{
		root:  &yaml.Node{Kind: yaml.MappingNode},
		flags: map[*yaml.Node]string{}, raw: map[*yaml.Node]bool{}, places: map[string]*yaml.Node{},
	}
}

// Parse reads the YAML of a job file.
func Parse(file string, data []byte) (*Document, error) {
	d := Empty()
	d.file = file
	var doc, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty; `bayesq init mcmc` writes an example", file)
	} else if err != nil {
		return nil, syntaxError(file, err)
	}
	if err := decoder.Decode(&second); err == nil && !isNull(second.Content[0]) {
		return nil, d.errorAt(second.Content[0], "a job file holds one job, but a second document starts here")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(file, err)
	}
	if doc.Content[0].Kind != yaml.MappingNode {
		return nil, d.errorAt(doc.Content[0], "a job file is a map of keys, starting with one such as `kind: mcmc`")
	}
	var err error
	d.root, err = d.expand(doc.Content[0], "", 0)
	return d, err
}

func syntaxError(file string, err error) error {
	if load := (*yaml.LoadError)(nil); errors.As(err, &load) && load.Mark.Line > 0 {
		return fmt.Errorf("%s:%d:%d: not valid YAML: %s", file, load.Mark.Line, load.Mark.Column, load.Message)
	}
	return fmt.Errorf("%s: not valid YAML: %w", file, err)
}

// expand copies a tree with its aliases and merge keys written out, within the limits.
func (d *Document) expand(n *yaml.Node, flag string, depth int) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	out := *n
	out.Anchor, out.Content = "", nil
	if flag != "" {
		d.flags[&out] = flag
	}
	d.values++
	if d.values > limits.JobValues || depth > limits.JobDepth {
		return nil, d.errorAt(&out, "a job may hold %d values, nested %d deep; this one passes that", limits.JobValues, limits.JobDepth)
	}
	for _, child := range n.Content {
		child, err := d.expand(child, flag, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, child)
	}
	if out.Kind == yaml.MappingNode {
		return &out, d.flatten(&out)
	}
	return &out, nil
}

// flatten refuses a repeated key, and replaces `<<` by the pairs that it brings.
func (d *Document) flatten(m *yaml.Node) error {
	var own, merged []*yaml.Node
	seen := map[string]*yaml.Node{}
	for pair := range slices.Chunk(m.Content, 2) {
		name, value := pair[0], pair[1]
		switch first := seen[name.Value]; {
		case name.Kind != yaml.ScalarNode:
			return d.errorAt(name, "a key must be plain text; put text with braces in quotes")
		case name.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, value.Content...)
		case first != nil:
			return d.errorAt(name, "%s is given twice, first on line %d", name.Value, first.Line)
		default:
			seen[name.Value] = name
			own = append(own, pair...)
		}
	}
	for pair := range slices.Chunk(merged, 2) {
		if seen[pair[0].Value] == nil {
			seen[pair[0].Value] = pair[0]
			own = append(own, pair...)
		}
	}
	m.Content = own
	return nil
}

// Set lays text from the command line over the key at a dotted path.
func (d *Document) Set(path, text, flag string) error {
	value := d.scalar(text, flag)
	d.raw[value] = true
	return d.put(path, value, flag)
}

// SetList is Set for a list of items. Only an item that must be a map is read as YAML.
func (d *Document) SetList(path string, items []string, flag string) error {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	d.flags[list] = flag
	for _, item := range items {
		value := d.scalar(item, flag)
		d.raw[value], list.Content = true, append(list.Content, value)
	}
	return d.put(path, list, flag)
}

func (d *Document) scalar(text, flag string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	d.flags[n] = flag
	return n
}

func (d *Document) put(path string, value *yaml.Node, flag string) error {
	slot := &d.root
	for name := range strings.SplitSeq(strings.ReplaceAll(path, `\.`, "\x00"), ".") {
		parent, err := d.asYAML(*slot)
		if err != nil {
			return err
		}
		if isNull(parent) {
			parent = &yaml.Node{Kind: yaml.MappingNode}
			d.flags[parent] = flag
		}
		if parent.Kind != yaml.MappingNode {
			return fmt.Errorf("%s: cannot set %s, because what holds %s is not a map", flag, path, name)
		}
		*slot = parent
		name = strings.ReplaceAll(name, "\x00", ".")
		if slot = find(parent, name); slot == nil {
			parent.Content = append(parent.Content, d.scalar(name, flag), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"})
			slot = find(parent, name)
		}
	}
	*slot = value
	return nil
}

// asYAML reads text from the command line as YAML. It leaves other nodes alone.
func (d *Document) asYAML(n *yaml.Node) (*yaml.Node, error) {
	if !d.raw[n] {
		return n, nil
	}
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(n.Value), &doc); err != nil {
		return nil, d.errorAt(n, "%q is not valid YAML; a list is [a, b] and a map is {a: 1, b: 2}", n.Value)
	}
	if len(doc.Content) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, nil
	}
	return d.expand(doc.Content[0], d.flags[n], 0)
}

func find(m *yaml.Node, name string) **yaml.Node {
	for i := 0; i < len(m.Content); i += 2 {
		if m.Content[i].Value == name {
			return &m.Content[i+1]
		}
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// Take removes a key from the top of the document, and returns its text.
func (d *Document) Take(name string) string {
	for i := 0; i < len(d.root.Content); i += 2 {
		value := d.root.Content[i+1]
		if d.root.Content[i].Value == name {
			d.places[name] = value
			d.root.Content = slices.Delete(d.root.Content, i, i+2)
			return value.Value
		}
	}
	return ""
}

// Given reports whether the user gave the value at a dotted path.
func (d *Document) Given(path string) bool { return d.places[path] != nil }

// Errorf returns an error that starts with the place of the value at a dotted
// path or, if the user gave none, of the nearest value that would hold it.
func (d *Document) Errorf(path, format string, args ...any) error {
	for path != "" && d.places[path] == nil {
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
	}
	return d.errorAt(d.places[path], format, args...)
}

func (d *Document) errorAt(n *yaml.Node, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	switch {
	case d.flags[n] != "":
		return fmt.Errorf("%s: %w", d.flags[n], err)
	case d.file == "":
		return err
	case n == nil:
		return fmt.Errorf("%s: %w", d.file, err)
	}
	return fmt.Errorf("%s:%d:%d: %w", d.file, n.Line, n.Column, err)
}

// Texts returns every value that is text, in the order of the document.
func (d *Document) Texts() []string {
	var texts []string
	var visit func(*yaml.Node)
	visit = func(n *yaml.Node) {
		if n.Kind == yaml.ScalarNode && n.Value != "" {
			texts = append(texts, n.Value)
		}
		for i, child := range n.Content {
			if n.Kind != yaml.MappingNode || i%2 == 1 {
				visit(child)
			}
		}
	}
	visit(d.root)
	return texts
}

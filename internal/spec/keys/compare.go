package keys

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A Change is a key whose value differs between two jobs.
type Change struct {
	Key      Key
	From, To string
	// Allowed reports whether a run may be resumed across the change.
	Allowed bool
}

// Compare returns the keys that differ between two structs of one type.
// It passes over the names of files, since only their contents matter.
func Compare(before, after any) []Change {
	var changes []Change
	for _, key := range Of(after) {
		from, to := key.In(before), key.In(after)
		change := Change{Key: key, From: inOneLine(from, key), To: inOneLine(to, key)}
		if change.From != change.To {
			change.Allowed = key.Changes || key.Grows && asFloat(to) > asFloat(from)
			changes = append(changes, change)
		}
	}
	return changes
}

func inOneLine(v reflect.Value, key Key) string {
	e := encoder{given: func(string) bool { return false }}
	var write func(n *yaml.Node) string
	write = func(n *yaml.Node) string {
		var parts []string
		for _, child := range n.Content {
			parts = append(parts, write(child))
		}
		switch {
		case n.Kind == yaml.SequenceNode:
			return "[" + strings.Join(parts, ", ") + "]"
		case n.Kind == yaml.MappingNode:
			var pairs []string
			for pair := range slices.Chunk(parts, 2) {
				pairs = append(pairs, pair[0]+": "+pair[1])
			}
			return "{" + strings.Join(pairs, ", ") + "}"
		case isNull(n) || n.Value == "":
			return "none"
		case key.NamesFile(n.Value) && n.ShortTag() == "!!str":
			return "a file"
		case strings.ContainsAny(n.Value, ", "):
			return strconv.Quote(n.Value)
		}
		return n.Value
	}
	return write(e.value(v, key, ""))
}

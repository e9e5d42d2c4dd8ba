// Package keys reads the one definition of a job's keys, which is the tags of
// a struct, and derives from it the decoder, the encoder, the rule for resuming
// and the JSON Schema.
//
// The tag `key:"NAME,OPTION..."` makes a field a key. The options are:
//
//	required  the job must give it
//	path      it names files, relative to the job file
//	grows     a resumed run may raise it
//	changes   a resumed run may change it
//	commas    its flag splits text at commas, as flags for lists of numbers do
//	noflag    it has no flag of its own
//
// The other tags are help; default, in YAML; shown, which describes a default
// that the job derives; formerly, an earlier release's default, which a resumed
// run keeps; enum; and the bounds min, max, above and below.
package keys

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

// A Key is one field of a job, or of a struct within it.
type Key struct {
	Name, Help     string
	Default, Shown string
	Formerly       string
	Enum           []string
	Type           reflect.Type

	Required, Path, Grows, Changes, Commas, NoFlag bool

	bounds []bound
	index  []int
}

type bound struct {
	tag, phrase string
	holds       func(x, limit float64) bool
	limit       string
}

var boundTags = []bound{
	{tag: "min", phrase: "at least", holds: func(x, limit float64) bool { return x >= limit }},
	{tag: "above", phrase: "above", holds: func(x, limit float64) bool { return x > limit }},
	{tag: "max", phrase: "at most", holds: func(x, limit float64) bool { return x <= limit }},
	{tag: "below", phrase: "below", holds: func(x, limit float64) bool { return x < limit }},
}

// Of returns the keys of a struct, or of a pointer to one, in order.
func Of(spec any) []Key { return keysOf(deref(reflect.TypeOf(spec))) }

func keysOf(t reflect.Type) []Key {
	var keys []Key
	for _, field := range reflect.VisibleFields(t) {
		tag, ok := field.Tag.Lookup("key")
		if !ok {
			continue
		}
		options := strings.Split(tag, ",")
		has := func(option string) bool { return slices.Contains(options[1:], option) }
		key := Key{
			Name: options[0], Type: field.Type, index: field.Index,
			Help: field.Tag.Get("help"), Default: field.Tag.Get("default"), Shown: field.Tag.Get("shown"), Formerly: field.Tag.Get("formerly"),
			Required: has("required"), Path: has("path"), Grows: has("grows"), Changes: has("changes"),
			Commas: has("commas"), NoFlag: has("noflag"),
		}
		if enum := field.Tag.Get("enum"); enum != "" {
			key.Enum = strings.Split(enum, ",")
		}
		for _, b := range boundTags {
			if b.limit = field.Tag.Get(b.tag); b.limit != "" {
				key.bounds = append(key.bounds, b)
			}
		}
		keys = append(keys, key)
	}
	return keys
}

// Flag returns the name of the key's flag, without dashes in front.
func (k Key) Flag() string { return strings.ReplaceAll(k.Name, "_", "-") }

// NamesFile reports whether a value of the key is a path. Of one that has an enum too, it is if it has a dot or a slash.
func (k Key) NamesFile(value string) bool {
	return k.Path && (k.Enum == nil || strings.ContainsAny(value, `./\`))
}

// Choices lists what a key with an enum takes.
func (k Key) Choices() string {
	if k.Path {
		return strings.Join(k.Enum, ", ") + " or a file"
	}
	return strings.Join(k.Enum, ", ")
}

// Range describes the key's bounds, such as "above 0 and below 1".
func (k Key) Range() string {
	var parts []string
	for _, b := range k.bounds {
		parts = append(parts, b.phrase+" "+b.limit)
	}
	return strings.Join(parts, " and ")
}

// Shape returns the sort of value that the key takes.
func (k Key) Shape() Shape { return shapeOf(k.Type) }

// Inner returns the keys of the structs that k holds, if it holds any.
func (k Key) Inner() []Key {
	for t := deref(k.Type); ; t = deref(elementOf(t)) {
		switch shapeOf(t) {
		case Record:
			return keysOf(t)
		case List, Map:
		default:
			return nil
		}
	}
}

// A Shape is a sort of value, named as messages name it.
type Shape string

// The shapes.
const (
	Text     Shape = "text"
	Bool     Shape = "true or false"
	Integer  Shape = "a whole number"
	Number   Shape = "a number"
	Duration Shape = "a duration such as 30s or 2h"
	List     Shape = "a list"
	Map      Shape = "a map"
	Record   Shape = "a map of keys"
)

// OrderedMap marks a slice of {Name, Value} structs that YAML writes as a map.
type OrderedMap interface{ IsOrderedMap() }

func isOrdered(t reflect.Type) bool { return t.Implements(reflect.TypeFor[OrderedMap]()) }

func shapeOf(t reflect.Type) Shape {
	t = deref(t)
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Duration]():
		return Duration
	case t.Kind() == reflect.Map || isOrdered(t):
		return Map
	case t.Kind() == reflect.Slice:
		return List
	case t.Kind() == reflect.Struct:
		return Record
	case t.Kind() == reflect.Bool:
		return Bool
	case zero.CanInt():
		return Integer
	case zero.CanFloat():
		return Number
	}
	return Text
}

// elementOf returns the type of the values in a List or a Map.
func elementOf(t reflect.Type) reflect.Type {
	if isOrdered(t) {
		return t.Elem().Field(1).Type
	}
	return t.Elem()
}

func deref(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// In returns the key's field in the struct that spec points to.
func (k Key) In(spec any) reflect.Value { return reflect.ValueOf(spec).Elem().FieldByIndex(k.index) }

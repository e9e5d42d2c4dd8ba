package keys

import (
	"encoding/json"
	"reflect"
	"strconv"
)

// A Schema is a JSON Schema, draft 7, which is the one that editors know best.
type Schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Type    []string `json:"type,omitempty"`
	Const   string   `json:"const,omitempty"`
	Enum    []string `json:"enum,omitempty"`
	Default any      `json:"default,omitempty"`

	Minimum          json.Number `json:"minimum,omitempty"`
	ExclusiveMinimum json.Number `json:"exclusiveMinimum,omitempty"`
	Maximum          json.Number `json:"maximum,omitempty"`
	ExclusiveMaximum json.Number `json:"exclusiveMaximum,omitempty"`

	Items      *Schema            `json:"items,omitempty"`
	Properties map[string]*Schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	// Additional is false or a *Schema.
	Additional any `json:"additionalProperties,omitempty"`

	AnyOf []*Schema `json:"anyOf,omitempty"`
	AllOf []*Schema `json:"allOf,omitempty"`
	If    *Schema   `json:"if,omitempty"`
	Then  *Schema   `json:"then,omitempty"`
}

// SchemaOf returns the schema of a job file that holds any one of specs.
func SchemaOf[Spec interface{ Kind() string }](specs []Spec) *Schema {
	kind := &Schema{Description: "The kind of job."}
	root := &Schema{
		Dialect: "http://json-schema.org/draft-07/schema#", Title: "bayesq job",
		Type: []string{"object"}, Properties: map[string]*Schema{"kind": kind}, Required: []string{"kind"},
	}
	for _, spec := range specs {
		kind.Enum = append(kind.Enum, spec.Kind())
		is := &Schema{Const: spec.Kind()}
		then := schemaOf(reflect.TypeOf(spec), Key{})
		then.Properties["kind"] = is
		root.AllOf = append(root.AllOf, &Schema{If: &Schema{Properties: map[string]*Schema{"kind": is}, Required: root.Required}, Then: then})
	}
	return root
}

func schemaOf(t reflect.Type, key Key) *Schema {
	t = deref(t)
	s := &Schema{}
	switch shapeOf(t) {
	case Text:
		// Where text is wanted, the decoder takes any scalar as it is written.
		if key.Enum != nil && !key.Path {
			s.Enum = key.Enum
		} else {
			s.Type = []string{"string", "number", "boolean"}
		}
	case Bool:
		s.Type = []string{"boolean"}
	case Duration:
		s.Type = []string{"string", "number"}
	case Integer:
		s.Type = []string{"integer"}
		s.setBounds(key)
	case Number:
		s.Type = []string{"number"}
		s.setBounds(key)
	case List:
		item := schemaOf(t.Elem(), key)
		s.Type, s.Items = []string{"array"}, item
		if element := shapeOf(t.Elem()); element != Map && element != Record {
			return &Schema{AnyOf: []*Schema{s, item}}
		}
	case Map:
		s.Type, s.Additional = []string{"object"}, schemaOf(elementOf(t), key)
	case Record:
		s.Type, s.Properties, s.Additional = []string{"object"}, map[string]*Schema{}, false
		for _, key := range keysOf(t) {
			property := schemaOf(key.Type, key)
			property.Description, property.Default = key.Help, key.defaultValue()
			s.Properties[key.Name] = property
			if key.Required {
				s.Required = append(s.Required, key.Name)
			}
		}
	}
	return s
}

func (s *Schema) setBounds(key Key) {
	fields := map[string]*json.Number{"min": &s.Minimum, "above": &s.ExclusiveMinimum, "max": &s.Maximum, "below": &s.ExclusiveMaximum}
	for _, b := range key.bounds {
		*fields[b.tag] = json.Number(b.limit)
	}
}

func (k Key) defaultValue() any {
	switch shape := k.Shape(); {
	case k.Default == "":
		return nil
	case shape == Text || shape == Duration || !json.Valid([]byte(k.Default)):
		return json.RawMessage(strconv.Quote(k.Default))
	}
	return json.RawMessage(k.Default)
}

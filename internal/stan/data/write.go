package data

import "fmt"

// AppendArray appends to the text of a JSON object, which Finish ends, a variable whose first index runs fastest.
func AppendArray(object []byte, name string, dims []int, elems []float64) []byte {
	return appendElements(appendKey(object, name), dims, elems, 1)
}

// Finish ends an object that AppendArray began, if it did.
func Finish(object []byte) []byte {
	if len(object) == 0 {
		object = append(object, '{')
	}
	return append(object, "}\n"...)
}

func appendKey(object []byte, name string) []byte {
	if len(object) == 0 {
		return fmt.Appendf(object, "{%q: ", name)
	}
	return fmt.Appendf(object, ", %q: ", name)
}

func appendElements(out []byte, dims []int, elems []float64, stride int) []byte {
	if len(dims) == 0 {
		return appendNumber(out, elems[0])
	}
	out = append(out, '[')
	for i := range dims[0] {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendElements(out, dims[1:], elems[min(i*stride, len(elems)):], stride*dims[0])
	}
	return append(out, ']')
}

// Overlay returns the JSON of the set, with the values of another in place of its own.
func (set *Set) Overlay(over *Set) []byte {
	var object []byte
	for _, name := range set.keys {
		if !over.Has(name) {
			object = append(appendKey(object, name), set.raw(name)...)
		}
	}
	for _, name := range over.keys {
		object = append(appendKey(object, name), over.raw(name)...)
	}
	return Finish(object)
}

package data

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/textio"
)

func isRDump(name string) bool {
	ext := archive.ContentExt(name)
	return ext == ".r" || ext == ".rdump"
}

// AsJSON returns CmdStan's JSON for a file in the part of R's dump format that CmdStan reads, and any other file as it is.
func AsJSON(name string, content []byte) ([]byte, error) {
	if !isRDump(name) || bytes.HasPrefix(content, []byte("{")) { // the second has been here already
		return content, nil
	}
	d := &dump{name: name, text: textio.DecodeString(content), room: limits.StanDataBytes / 16}
	d.advance()
	out := []byte("{")
	for d.token != "" && d.err == nil {
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = fmt.Appendf(out, "%q:", strings.Trim(d.advance(), "\"'`"))
		d.expect("<-")
		values, dims := d.value()
		if d.err == nil {
			out = appendNested(out, values, dims, 1)
		}
		d.accept(";")
	}
	return append(out, '}'), d.err
}

// A dump is a file that is being read. After an error it has no more tokens.
type dump struct {
	name, text string
	at         int // past the token
	token      string
	room       int64 // for values that are not written out, as in 1:9
	err        error
}

var dumpToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^(?:\\s|#.*)*(<-|[-+]?[\\w.]+(?:[-+]\\d+)?|[\"'`]\\w+[\"'`]|\\S|$)")
})

// advance returns the token, and moves to the next.
func (d *dump) advance() string {
	token := d.token
	if d.err == nil {
		match := dumpToken().FindStringSubmatch(d.text[d.at:])
		d.token, d.at = match[1], d.at+len(match[0])
	}
	return token
}

func (d *dump) fail(wanted string) {
	if d.err == nil {
		d.err = fmt.Errorf("%s:%d: expected %s in R's dump format, found %q; or save the data with cmdstanr::write_stan_json",
			d.name, 1+strings.Count(d.text[:d.at], "\n"), wanted, d.token)
	}
	d.token = ""
}

func (d *dump) accept(token string) bool {
	if d.token != token {
		return false
	}
	d.advance()
	return true
}

func (d *dump) expect(tokens ...string) {
	for _, token := range tokens {
		if !d.accept(token) {
			d.fail(token)
		}
	}
}

// value = "structure" "(" vector "," (".Dim" | "dim") "=" vector ")" | vector
func (d *dump) value() (values []string, dims []int) {
	if !d.accept("structure") {
		return d.vector()
	}
	d.expect("(")
	values, _ = d.vector()
	d.expect(",")
	if !d.accept("dim") {
		d.expect(".Dim")
	}
	d.expect("=")
	sizes, _ := d.vector()
	product, extent := 1.0, 1.0
	for _, text := range sizes {
		size := d.count(text)
		dims, product, extent = append(dims, size), product*float64(size), extent*float64(max(size, 1))
	}
	const mostDims = 32
	if product != float64(len(values)) || len(dims) > mostDims || extent > float64(max(d.room, int64(len(values)))) {
		d.fail(fmt.Sprintf("sizes that multiply to %d", len(values)))
	}
	d.expect(")")
	return values, dims
}

// vector = "c" "(" [number {"," number}] ")" | ("integer" | "double" | "numeric") "(" number ")" | number [":" number]
func (d *dump) vector() (values []string, dims []int) {
	switch {
	case d.accept("c"):
		d.expect("(")
		for d.err == nil && d.token != ")" && (values == nil || d.accept(",")) {
			values = append(values, d.number())
		}
		d.expect(")")
	case d.accept("integer") || d.accept("double") || d.accept("numeric"):
		d.expect("(")
		values = d.sequence(0, 0, d.count(d.number()))
		d.expect(")")
	default:
		first := d.number()
		if !d.accept(":") {
			return []string{first}, nil
		}
		from, to := d.whole(first), d.whole(d.number())
		if to < from {
			values = d.sequence(from, -1, from-to+1)
		} else {
			values = d.sequence(from, 1, to-from+1)
		}
	}
	return values, []int{len(values)}
}

func (d *dump) sequence(from, step, length int) (values []string) {
	d.room -= int64(length)
	if d.room < 0 {
		d.fail("a shorter sequence")
		return nil
	}
	for i := range length {
		values = append(values, strconv.Itoa(from+step*i))
	}
	return values
}

// number returns one as JSON has it.
func (d *dump) number() string {
	x, err := strconv.ParseFloat(strings.TrimSuffix(d.token, "L"), 64)
	if err != nil {
		d.fail("a number")
	}
	d.advance()
	switch {
	case x-x != 0:
		return strconv.Quote(strings.TrimPrefix(fmt.Sprint(x), "+"))
	case x == float64(int32(x)):
		return strconv.Itoa(int(x))
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

func (d *dump) whole(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		d.fail("a whole number")
	}
	return n
}

func (d *dump) count(text string) int {
	n := d.whole(text)
	if n < 0 {
		d.fail("a size")
	}
	return max(n, 0)
}

// appendNested writes values that have their first index fastest, and so are a stride apart in the outermost list.
func appendNested(out []byte, values []string, dims []int, stride int) []byte {
	if len(dims) == 0 {
		return append(out, values[0]...)
	}
	out = append(out, '[')
	for i := range dims[0] {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendNested(out, values[min(i*stride, len(values)):], dims[1:], stride*dims[0])
	}
	return append(out, ']')
}

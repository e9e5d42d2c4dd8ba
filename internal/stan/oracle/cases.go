// Package oracle checks the Stan library against numbers from CmdStan.
//
// Each testdata/NAME.cases holds one case a line:
//
//	normal_lpdf(@0.3 | @[1, 2], 2.0)   an expression; @ makes parameters of the numbers that it precedes
//	@0.3 ~ normal(1, 2) T[0, ];        with a semicolon, statements that add to the target
//	! sqrt(@-1)                        must reject, or not be finite; any other case must be
//	f(@1) // tol 1e-5                  a tolerance other than 1e-9 × max(1, |x|)
//	f(@1) // mpmath 0.25 1.5           the value and gradient, where CmdStan's are wrong
//
// A container is reduced to a weighted sum that also depends on its shape. A
// file may start with a functions block, whose braces are in the first column.
// bench/oracle asks CmdStan about new cases, and writes NAME.golden. It knows a
// case by its line alone, so delete that file after changing a shared function.
package oracle

import (
	_ "embed"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// A Case is one line of a File.
type Case struct {
	Line      int
	Code      string
	Rejects   bool
	Tolerance float64
	// Exact, if set, replaces CmdStan's answer.
	Exact Answer
}

// A File is a set of cases, with the functions that they share.
type File struct {
	Functions string
	Cases     []Case
}

var functionsBlock = regexp.MustCompile(`(?ms)^functions \{$(.*?)^\}$`)

// ReadCases reads a .cases file.
func ReadCases(path string) (File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	var file File
	text := string(data)
	if match := functionsBlock.FindStringSubmatch(text); match != nil {
		file.Functions = match[1]
		text = strings.Replace(text, match[0], strings.Repeat("\n", strings.Count(match[0], "\n")), 1)
	}
	for i, line := range strings.Split(text, "\n") {
		c, err := parseCase(line)
		if err != nil {
			return File{}, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		c.Line = i + 1
		if c.Code != "" {
			file.Cases = append(file.Cases, c)
		}
	}
	return file, nil
}

func parseCase(line string) (c Case, err error) {
	code, comments, _ := strings.Cut(line, "//")
	code, c.Rejects = strings.CutPrefix(strings.TrimSpace(code), "! ")
	c.Code, c.Tolerance = code, 1e-9
	for comment := range strings.SplitSeq(comments, "//") {
		switch key, rest, _ := strings.Cut(strings.TrimSpace(comment), " "); {
		case code == "" || err != nil:
		case key == "tol":
			number, _, _ := strings.Cut(rest, " ")
			c.Tolerance, err = strconv.ParseFloat(strings.TrimRight(number, ":,;"), 64)
		case key == "mpmath":
			c.Exact, err = parseAnswer(rest)
		}
	}
	return c, err
}

var token = regexp.MustCompile(`[A-Za-z_]\w*|-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|.`)

// substitute returns the code with what name gives in place of each marked number, and those numbers.
func (c Case) substitute(name func(i int, x float64) string) (code string, point []float64) {
	marked, depth := false, 0
	code = token.ReplaceAllStringFunc(c.Code, func(t string) string {
		x, err := strconv.ParseFloat(t, 64)
		switch {
		case t == "@":
			marked = true
			return ""
		case !marked:
		case t == "[" || t == "{":
			depth++
		case t == "]" || t == "}":
			depth--
		case err == nil:
			point = append(point, x)
			t = name(len(point), x)
		}
		marked = depth > 0
		return t
	})
	return code, point
}

func parameter(i int, _ float64) string { return fmt.Sprintf("theta_[%d]", i) }

// Point returns the values of the case's parameters. One that has none gets an unused one.
func (c Case) Point() []float64 {
	if _, point := c.substitute(parameter); point != nil {
		return point
	}
	return []float64{0}
}

// OnNumbers returns the case with real literals in place of its parameters.
func (c Case) OnNumbers() Case {
	c.Code, _ = c.substitute(func(_ int, x float64) string { return fmt.Sprintf("(%.17e)", x) })
	return c
}

//go:embed weigh.stan
var weighFunctions string

// Program returns a Stan program whose target is that of the case numbered
// which_, counted from 0, at the size_ parameters in theta_. A function for each
// case keeps down the time that a C++ compiler takes.
func (f File) Program() string {
	var functions, transforms, model strings.Builder
	for i, c := range f.Cases {
		code, _ := c.substitute(parameter)
		if strings.Contains(code, "_jacobian(") && !strings.Contains(code, ";") {
			fmt.Fprintf(&functions, "real case%d_jacobian(array[] real theta_) { return weigh(%s); }\n", i, code)
			fmt.Fprintf(&transforms, "if (which_ == %d) result_ = case%[1]d_jacobian(theta_);\n", i)
			continue
		}
		if !strings.Contains(code, ";") {
			code = "target += weigh(" + code + ");"
		}
		fmt.Fprintf(&functions, "void case%d_lp(array[] real theta_) { %s }\n", i, code)
		fmt.Fprintf(&model, "if (which_ == %d) case%[1]d_lp(theta_);\n", i)
	}
	return fmt.Sprintf(`functions {
%s%s
%s}
data { int which_, size_; }
parameters { array[size_] real theta_; }
transformed parameters { real result_ = 0;
%s}
model { target += result_;
%s}
`, weighFunctions, f.Functions, &functions, &transforms, &model)
}

// Data returns the data that choose case i of [File.Program].
func (f File) Data(i int) []byte {
	return fmt.Appendf(nil, `{"which_": %d, "size_": %d}`, i, len(f.Cases[i].Point()))
}

package stancsv

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/version"
)

// Signature is near the start of every CSV file that is written here.
const Signature = "# written_by = bayesq "

func writer() string { return "bayesq " + version.Release() }

// AllDigits is the sig_figs at which every value is read back exactly.
const AllDigits = 18

// A Writer writes one CSV file. Its errors come out at Flush.
type Writer struct {
	*bufio.Writer
	digits int // -1 for as many as it takes
	line   []byte
}

// NewWriter starts a file with the comments that say how it came about.
func NewWriter(out io.Writer, model string, config *Config) *Writer {
	const standard, exact = 8, 17
	w := &Writer{Writer: bufio.NewWriterSize(out, 1<<16), digits: config.Int("sig_figs")}
	if w.digits < 0 {
		w.digits = standard
	} else if w.digits >= exact {
		w.digits = -1
	}
	w.Setting("stan_version_major", Major)
	w.Setting("stan_version_minor", Minor)
	w.Setting("stan_version_patch", Patch)
	w.Setting("written_by", writer())
	w.Setting("model", model)
	config.Print(w, "# ")
	w.Setting("stanc_version", writer())
	return w
}

// Setting writes a comment that the clients keep among a fit's metadata. It goes before the Header.
func (w *Writer) Setting(key string, value any) { w.Comment(fmt.Sprint(key, " = ", value)) }

// Comment writes one line that holds no values.
func (w *Writer) Comment(text string) { fmt.Fprintln(w, "# "+oneLine.Replace(text)) }

// Plain writes the signs in our own messages in ASCII, since the clients decode by the locale.
func Plain(text string) string { return strings.NewReplacer("×", "x", "±", "+/-").Replace(text) }

// Spell turns a name such as Sigma[2,1] into CmdStan's, in which a colon marks the member of a tuple.
func Spell(name string) string { return dotted.Replace(name) }

var dotted = strings.NewReplacer("[", ".", ",", ".", "]", "", ".", ":")

// Header names the columns, given in bayesq's spelling.
func (w *Writer) Header(names []string) {
	spelt := make([]string, len(names))
	for i, name := range names {
		spelt[i] = Spell(name)
	}
	fmt.Fprintln(w, strings.Join(spelt, ","))
}

// Row writes a draw.
func (w *Writer) Row(values []float64) {
	w.line = append(w.appendNumbers(w.line[:0], values, ","), '\n')
	_, _ = w.Write(w.line) // Flush reports the error
}

func (w *Writer) appendNumbers(text []byte, values []float64, separator string) []byte {
	for i, v := range values {
		if i > 0 {
			text = append(text, separator...)
		}
		switch {
		case v == float64(int32(v)):
			text = strconv.AppendInt(text, int64(v), 10)
		case math.IsNaN(v) || math.IsInf(v, 0):
			text = append(text, strings.ToLower(strings.TrimPrefix(fmt.Sprint(v), "+"))...)
		default:
			text = strconv.AppendFloat(text, v, 'g', w.digits, 64)
		}
	}
	return text
}

// Adapted is how warm-up left a chain. Its fields are those of CmdStan's metric files.
type Adapted struct {
	StepSize float64
	Metric   string // unit_e, diag_e or dense_e
	// Inverse has the rows of the inverse metric under dense_e, and otherwise its diagonal as one row.
	Inverse [][]float64
}

// Adaptation writes the comments between warm-up and the draws.
func (w *Writer) Adaptation(a Adapted) {
	w.Comment("Adaptation terminated")
	w.Setting("Step size", string(w.appendNumbers(nil, []float64{a.StepSize}, "")))
	switch a.Metric {
	case "unit_e":
		w.Comment("No free parameters for unit metric")
		return
	case "dense_e":
		w.Comment("Elements of inverse mass matrix:")
	default:
		w.Comment("Diagonal elements of inverse mass matrix:")
	}
	for _, row := range a.Inverse {
		w.Comment(string(w.appendNumbers(nil, row, ", ")))
	}
}

// Elapsed writes the times that end a chain's file, or its lines on the console, each line after a prefix.
func Elapsed(out io.Writer, prefix string, warmup, sampling time.Duration) {
	fmt.Fprintf(out, "%[1]s\n%[1]s Elapsed Time: %.3[2]f seconds (Warm-up)\n%[1]s               %.3[3]f seconds (Sampling)\n%[1]s               %.3[4]f seconds (Total)\n%[1]s\n",
		prefix, warmup.Seconds(), sampling.Seconds(), (warmup + sampling).Seconds())
}

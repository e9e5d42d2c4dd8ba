package cli

import (
	"bytes"
	"math"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTableInEachFormat(t *testing.T) {
	rows := [][]any{{"中文", -1, rounded{0.12345, "%.2f"}}, {"=1+1", 20, math.Inf(-1)}, {"<a>\n", nil, float32(0.1)}}
	for format, want := range map[format]string{
		formatTable: "word   n     p\n中文  -1  0.12\n=1+1  20  -Inf\n<a>        0.1\n",
		formatCSV:   "word,n,p\n中文,-1,0.12345\n'=1+1,20,-Inf\n\"<a>\n\",,0.1\n",
		formatJSON: `[
  {"word": "中文", "n": -1, "p": 0.12345},
  {"word": "=1+1", "n": 20, "p": "-Infinity"},
  {"word": "<a>\n", "n": null, "p": 0.1}
]
`,
	} {
		var out bytes.Buffer
		if err := (&printer{format: format, out: &out}).table([]string{"word", "n", "p"}, rows); err != nil || out.String() != want {
			t.Errorf("%s gives %v and\n%s\nwant\n%s", format, err, &out, want)
		}
	}
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{"256M": 256 << 20, "1.5gb": 3 << 29, "2Gi": 2 << 30, "64 MiB": 64 << 20, "256": 0, "-1G": 0, "lots": 0} {
		var got byteSize
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s gives %d and %v", text, got, err)
		}
	}
}

func TestOnlyASecondSignalThatIsNoEchoExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signals := make(chan os.Signal, 2)
		var interrupted, exited atomic.Bool
		go obeySignals(signals, func() { interrupted.Store(true) }, func() { exited.Store(true) })
		for i, pause := range []time.Duration{time.Millisecond, time.Second, time.Second} {
			signals <- os.Interrupt
			time.Sleep(pause)
			if !interrupted.Load() || exited.Load() != (i == 2) {
				t.Errorf("after signal %d: interrupted %v, exited %v", i+1, interrupted.Load(), exited.Load())
			}
		}
	})
}

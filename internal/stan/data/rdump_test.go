package data

import (
	"strings"
	"testing"
)

func TestRDumpsBecomeJSON(t *testing.T) {
	for text, want := range map[string]string{
		"N <- 2L # size\n\"y\" <-\nc(1.5e-3, -2, 1e+05)\n":    `{"N":2,"y":[0.0015,-2,100000]}`,
		"m <- structure(c(1,2,3,4,5,6), .Dim = c(2L, 3L))":    `{"m":[[1,3,5],[2,4,6]]}`,
		"a <- structure(1:4, dim = 2:1)":                      "1: expected sizes that multiply to 4",
		"a <- 3:1; b <- integer(0); c <- double(2); d <- c()": `{"a":[3,2,1],"b":[],"c":[0,0],"d":[]}`,
		"e <- structure(integer(0), .Dim = c(2, 0))":          `{"e":[[],[]]}`,
		"x <- c(-Inf, NaN, .5)":                               `{"x":["-Inf","NaN",0.5]}`,
		"N <- 1\ny <- c(1, NA)":                               `2: expected a number in R's dump format, found "NA"`,
		"y <- c(1, 2":                                         "expected )",
		"y <- 1:2000000000":                                   "a shorter sequence",
	} {
		json, err := AsJSON("d.data.R", []byte(text))
		got := string(json)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

package corpus

import (
	"slices"
	"strings"
	"testing"
)

func TestVocabulariesGiveTheirWordsAlone(t *testing.T) {
	want := []string{",", "1984", "cat", "the"}
	for name, data := range map[string]string{
		"plain":          "the\ncat\n,\n1984",
		"one line":       "the cat , 1984",
		"mac":            "the\rcat\r,\r1984\r",
		"kaldi":          "<eps> 0\nthe 1\ncat 2\n, 3\n1984 4\n#0 5\n",
		"sentencepiece":  "the\t0\ncat\t-3.25\n,\t-1e-05\n1984\t-12\n",
		"fairseq":        "the 90 #fairseq:overwrite\ncat 7\n, 3\n1984 1\n",
		"with a header":  "word\tcount\r\nthe\t90\r\ncat\t7\r\n,\t3\r\n1984\t1\r\n",
		"uniq":           "     90 the\n      7 cat\n      3 ,\n      1 1984\n",
		"id word count":  "0 the 90\n1 cat 7\n2 , 3\n3 1984 1\n",
		"lexicon":        "the\tDH AH\ncat\tK AE T\n,\tSIL\n1984\tN AY N\n",
		"counts.csv":     "word,count\nthe,90\ncat,7\n\",\",3\n1984,1\n",
		"indexed.csv":    ",word,count\n0,the,90\n1,cat,7\n2,\",\",3\n3,1984,1\n",
		"vocab.json":     `{"the": 0, "cat": 1, ",": 2, "1984": 3}`,
		"list.json":      `["the", "cat", ",", "1984"]`,
		"records.jsonl":  `{"text": "the cat"}` + "\n" + `{"text": ", 1984"}`,
		"words.txt.gz":   compress("a.gz", "\ufeffthe 1\ncat 2\n, 3\n1984 4\n"),
		"several a line": "the cat\n,\n1984\n",
	} {
		text, err := ReadVocab(name, strings.NewReader(data), "")
		if got := slices.Sorted(strings.FieldsSeq(string(text))); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}

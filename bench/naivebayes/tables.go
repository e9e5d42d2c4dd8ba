package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

func writeCSV(path string, rows [][]string) error {
	var buf bytes.Buffer
	if err := csv.NewWriter(&buf).WriteAll(rows); err != nil {
		return err
	}
	return os.WriteFile(path, buf.Bytes(), 0o600)
}

// writeEvenRows copies the header and rows 0, 2, 4 and so on.
func writeEvenRows(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return err
	}
	kept := [][]string{rows[0]}
	for i := 1; i < len(rows); i += 2 {
		kept = append(kept, rows[i])
	}
	return writeCSV(to, kept)
}

// writeFortunes labels each fortune with the name of its file.
func writeFortunes(dir, path string) error {
	indexes, _ := filepath.Glob(filepath.Join(dir, "*.dat"))
	if len(indexes) == 0 {
		return fmt.Errorf("%s has no fortune files; install Debian's fortunes package", dir)
	}
	rows := [][]string{{"label", "text"}}
	for _, index := range indexes {
		name := strings.TrimSuffix(index, ".dat")
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		for fortune := range strings.SplitSeq(strings.ToValidUTF8(string(text), "?"), "\n%\n") {
			if fortune = strings.TrimSpace(fortune); fortune != "" {
				rows = append(rows, []string{filepath.Base(name), fortune})
			}
		}
	}
	return writeCSV(path, rows)
}

// writeDocuments cuts a corpus, repeated if need be, into size bytes of
// documents of about 1 kB. Each of 20 stretches of the corpus is a class.
func writeDocuments(corpus, path string, size int) error {
	const documentBytes, classes = 1000, 20
	data, err := os.ReadFile(corpus)
	if err != nil {
		return err
	}
	words := strings.Fields(strings.ToValidUTF8(string(data), "?"))
	if len(words) == 0 {
		return fmt.Errorf("%s is empty", corpus)
	}
	rows := [][]string{{"label", "text"}}
	for at := 0; size > 0; {
		var document strings.Builder
		for ; document.Len() < documentBytes; at = (at + 1) % len(words) {
			document.WriteString(words[at] + " ")
		}
		rows, size = append(rows, []string{fmt.Sprint("part", at*classes/len(words)), document.String()}), size-document.Len()
	}
	// Real tables mix their classes, which makes every shard's counts larger.
	body := rows[1:]
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(body), func(i, j int) { body[i], body[j] = body[j], body[i] })
	return writeCSV(path, rows)
}

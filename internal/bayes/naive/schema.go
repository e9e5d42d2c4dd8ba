// Package naive connects naive Bayes to tables: which columns are features,
// the shards that workers count, the model file, and scoring against labels.
package naive

import (
	"fmt"
	"strings"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A Schema says how the rows of a table become examples.
type Schema struct {
	Label     string          `json:"label"`
	Features  []bayes.Feature `json:"features"`
	Tokenizer ngram.TokenKind `json:"tokenizer"`
	Lowercase bool            `json:"lowercase"`
}

// Roles are what the user has said about the columns.
type Roles struct {
	Label                     string
	Text, Categorical, Ignore []string
	TextKind                  bayes.Kind
}

// InferSchema makes a feature of every column that is not the label or ignored.
// Without a role, a column is categorical if t has only words in it, and else Gaussian.
func InferSchema(t *table.Table, roles Roles) (Schema, error) {
	const unused bayes.Kind = ""
	kinds := map[*table.Cells]bayes.Kind{}
	for _, role := range []struct {
		names []string
		kind  bayes.Kind
	}{{[]string{roles.Label}, unused}, {roles.Ignore, unused}, {roles.Text, roles.TextKind}, {roles.Categorical, bayes.Categorical}} {
		for _, name := range role.names {
			c, err := t.Column(name)
			if err != nil {
				return Schema{}, err
			}
			if _, taken := kinds[c]; taken {
				return Schema{}, fmt.Errorf("%s: column %q is named twice among label, text, categorical and ignore", t.Name(), c.Name())
			}
			kinds[c] = role.kind
		}
	}
	s := Schema{Label: roles.Label}
	for _, c := range t.Columns() {
		kind, given := kinds[c]
		if !given {
			kind = inferKind(c, t.Len())
		}
		if kind != unused {
			s.Features = append(s.Features, bayes.Feature{Name: c.Name(), Kind: kind})
		}
	}
	if len(s.Features) == 0 {
		return Schema{}, fmt.Errorf("%s: no column is left to predict %q from", t.Name(), roles.Label)
	}
	return s, nil
}

func inferKind(c *table.Cells, rows int) bayes.Kind {
	if c.IsText() {
		return bayes.Categorical
	}
	for row := range rows {
		if !c.Missing(row) {
			if isBoolean(c.Text(row)) {
				return bayes.Categorical
			}
			break
		}
	}
	return bayes.Gaussian
}

func isBoolean(cell string) bool {
	return strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
}

// category spells booleans one way, since R, pandas and Parquet each have their own.
func category(c *table.Cells, row int) string {
	switch cell := c.Text(row); {
	case c.Missing(row):
		return ""
	case isBoolean(cell):
		return strings.ToLower(cell)
	default:
		return cell
	}
}

func isText(kind bayes.Kind) bool { return kind == bayes.Multinomial || kind == bayes.Bernoulli }

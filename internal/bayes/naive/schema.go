// Package naive connects naive Bayes to tables: which columns are features,
// the shards that workers count, the model file, and scoring against labels.
package naive

import (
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
	Normalize bool            `json:"normalize,omitempty"` // as in ngram.Tokenizer
}

// category spells booleans one way, since R, pandas and Parquet each have their own.
func category(c *table.Cells, row int) string {
	switch cell := c.Text(row); {
	case c.IsGap(row):
		return ""
	case table.IsBoolean(cell):
		return strings.ToLower(cell)
	default:
		return cell
	}
}

func isText(kind bayes.Kind) bool { return kind == bayes.Multinomial || kind == bayes.Bernoulli }

package naive

import (
	"errors"
	"fmt"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/table"
)

// A Census notes the labels and the gaps of the training rows as they are read,
// so that a table that cannot be learned from is refused before any counting.
type Census struct {
	labels     map[string]bool
	unlabelled int64
	missing    []int64 // per feature
	spellings  spellings
}

// Add takes in the examples that were bound from t, and spells their labels and categories as earlier ones were.
func (c *Census) Add(t *table.Table, e *Examples) error {
	if c.labels == nil {
		c.labels, c.missing, c.spellings = map[string]bool{}, make([]int64, len(e.columns)), spellings{}
	}
	e.respell(c.spellings, (*table.Spellings).Name)
	for f := range c.missing {
		c.missing[f] += e.missing(f)
	}
	for row, label := range e.Labels {
		switch {
		case label == "":
			c.unlabelled++
		case c.labels[label]:
		case len(c.labels) == limits.Categories:
			return t.Errorf(row, "column %q has over %d different labels, which is the limit; is it the right column?", e.schema.Label, limits.Categories)
		default:
			c.labels[label] = true
		}
	}
	return nil
}

// Check says what is wrong with the label column, if anything.
func (c *Census) Check() error {
	if len(c.labels) >= 2 {
		return nil
	}
	for label := range c.labels {
		return fmt.Errorf("has only the label %q; there must be two or more to choose between", label)
	}
	return errors.New("has no labels")
}

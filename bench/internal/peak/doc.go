// Package peak tells the most memory that a finished process held. On Linux a child
// starts with its parent's peak, so a benchmark must stay smaller than what it measures.
package peak

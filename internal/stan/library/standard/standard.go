// Package standard gathers Stan's built-in functions into one table.
package standard

import (
	"sync"

	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/library/constraint"
	"github.com/bayesq/bayesq/internal/stan/library/container"
	"github.com/bayesq/bayesq/internal/stan/library/dist"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
	"github.com/bayesq/bayesq/internal/stan/library/solve"
	"github.com/bayesq/bayesq/internal/stan/library/special"
)

// families are the packages that define functions.
var families = []func(*library.Table){
	container.Define,
	scalar.Define,
	algebra.Define,
	constraint.Define,
	solve.Define,
	special.Define,
	dist.Define,
	refuse,
}

// Table returns every built-in function.
var Table = sync.OnceValue(func() *library.Table {
	table := library.NewTable()
	for _, define := range families {
		define(table)
	}
	return table
})

package fitted

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
)

// omissions are the draws that gave no replicate. A vague prior has them wherever a count passes the
// range of an int, and that is a finding of its check, and no reason to give none.
type omissions struct {
	mutex  sync.Mutex // guards the rest
	count  int
	first  draws.Draw
	reason error // of the first
}

func (o *omissions) add(d draws.Draw, reason error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.count == 0 || cmp.Or(cmp.Compare(d.Chain, o.first.Chain), cmp.Compare(d.Iteration, o.first.Iteration)) < 0 {
		o.first, o.reason = d, reason
	}
	o.count++
}

// describe is empty if there are none among the total.
func (o *omissions) describe(total int) string {
	if o.count == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d draws of the prior gave no replicate and are left out, which is a sign that it is far too wide. The first is %v", o.count, total, o.reason)
}

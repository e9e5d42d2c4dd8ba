package draws

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// FormatRHat prints an R-hat. That of chains stuck apart is vast, and its digits mean nothing.
func FormatRHat(rhat float64) string {
	if rhat > 1000 {
		return ">1000"
	}
	return fmt.Sprintf("%.3f", rhat)
}

// nameRows lists the first few rows, each with its figure if there is one.
func nameRows(rows []Row, figure func(Row) string) string {
	const most = 4
	var names []string
	for _, row := range rows[:min(len(rows), most)] {
		if figure != nil {
			row.Name += " (" + figure(row) + ")"
		}
		names = append(names, row.Name)
	}
	if len(rows) > most {
		names = append(names, fmt.Sprintf("%d more", len(rows)-most))
	}
	return inWords(names)
}

func chainsWhere(chains []ChainHealth, keep func(ChainHealth) bool) string {
	var ids []int
	for _, chain := range filter(chains, keep) {
		ids = append(ids, chain.ID)
	}
	return nameChains(ids)
}

func nameChains(ids []int) string {
	var numbers []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		numbers = append(numbers, strconv.Itoa(id))
	}
	if len(ids) == 1 {
		return "chain " + numbers[0]
	}
	return "chains " + inWords(numbers)
}

// inWords joins items as in "a, b and c".
func inWords(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

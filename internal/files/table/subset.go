package table

// Subsets returns a function that makes a table of some of the rows. Their numbers are read as they are
// in the whole, and their errors name the same places in the file.
func (t *Table) Subsets() func(rows []int) *Table {
	groupings := make([]byte, len(t.columns))
	for j, c := range t.columns {
		groupings[j] = groupingMark(c.texts)
	}
	return func(rows []int) *Table {
		part := *t
		part.rows, part.lines, part.picked, part.columns = len(rows), pick(t.lines, rows), rows, nil
		for j, c := range t.columns {
			part.columns = append(part.columns, &Cells{
				table: &part, name: c.name, isList: c.isList, grouping: groupings[j],
				texts: pick(c.texts, rows), numbers: pick(c.numbers, rows), null: pick(c.null, rows),
			})
		}
		return &part
	}
}

func pick[T any](values []T, rows []int) []T {
	if values == nil {
		return nil
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
}

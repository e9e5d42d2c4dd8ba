package corpus

// A Piece is a range of a file.
type Piece struct {
	File string
	Range
}

// Size returns about how much text the range holds.
func (r Range) Size() int64 { return r.Bytes }

type sized interface{ Size() int64 }

// TextBytes returns about how much text the pieces hold.
func TextBytes[P sized](pieces []P) (total int64) {
	for _, p := range pieces {
		total += p.Size()
	}
	return total
}

// ShardBytes returns how much text a task should take, of a corpus of the given size.
// Larger shards combine more repeats before a shuffle, and smaller ones use more workers.
func ShardBytes(total int64) int64 {
	const smallest, usual, fewestShards, mostShards = 1 << 20, 8 << 20, 16, 2048
	return max(min(total/fewestShards+1, usual), total/mostShards, smallest)
}

// Shards groups consecutive pieces, cut to about shardBytes where they could be, into the work of one task each.
func Shards[P sized](pieces []P, shardBytes int64, mostPieces int) (shards [][]P) {
	var size int64
	for _, p := range pieces {
		last := len(shards) - 1
		size += p.Size()
		if last < 0 || size > shardBytes || len(shards[last]) == mostPieces {
			shards, size = append(shards, []P{p}), p.Size()
		} else {
			shards[last] = append(shards[last], p)
		}
	}
	return shards
}

package machine

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

var sizeUnits = []string{"K", "M", "G", "T"}

// ParseSize reads an amount of memory such as 256M or 1.5GiB. Its units are powers of 1024.
func ParseSize(text string) (int64, error) {
	text = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	unit := 1.0
	for i, suffix := range sizeUnits {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			text, unit = number, math.Pow(1024, float64(i+1))
			break
		}
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if size := number * unit; err == nil && size >= 1<<20 && size < 1<<60 {
		return int64(size), nil
	}
	return 0, errors.New("it must be a size of at least 1M, such as 256M or 4G")
}

// FormatSize is the inverse of ParseSize, to four digits.
func FormatSize(bytes int64) string {
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1024 && unit+1 < len(sizeUnits); unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.4g%s", size, sizeUnits[unit])
}

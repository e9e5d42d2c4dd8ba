package draws

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// cmdStanSettings is what the comments above the header of CmdStan's or RStan's CSV file say. For other files it is zero.
type cmdStanSettings struct {
	id, maxDepth, warmupRows int
	method                   string
	paretoK                  float64
}

func readCmdStanSettings(preamble []string) cmdStanSettings {
	settings := map[string]string{}
	for _, line := range preamble {
		if key, value, ok := strings.Cut(line, "="); ok {
			settings[strings.Trim(key, "# ")], _, _ = strings.Cut(strings.TrimSpace(value), " ")
		}
	}
	// number takes CmdStan's key and RStan's.
	number := func(key, other string) int {
		n, _ := strconv.Atoi(cmp.Or(settings[key], settings[other]))
		return max(n, 0)
	}
	s := cmdStanSettings{id: number("id", "chain_id"), maxDepth: number("max_depth", "max_treedepth"), method: settings["method"], paretoK: math.NaN()}
	if k, err := strconv.ParseFloat(settings["pareto_k"], 64); err == nil {
		s.paretoK = k
	}
	if saved, _ := strconv.ParseBool(settings["save_warmup"]); saved && settings["algorithm"] != "fixed_param" {
		s.warmupRows = Thinned(number("num_warmup", "warmup"), max(number("thin", "thin"), 1))
	}
	return s
}

// Thinned returns how many of n iterations are stored: the first, and one in thin after it.
func Thinned(n, thin int) int { return (n + thin - 1) / thin }

// bracketed turns CmdStan's Sigma.2.1 into Sigma[2,1], and u.1:2 into u[1].2. It leaves other names alone.
func bracketed(name string) string {
	if !cmdStanName().MatchString(name) {
		return name
	}
	members := strings.Split(name, ":")
	for i, member := range members {
		if head, indexes, ok := strings.Cut(member, "."); ok {
			members[i] = head + "[" + strings.ReplaceAll(indexes, ".", ",") + "]"
		}
	}
	return strings.Join(members, ".")
}

var cmdStanName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+([.:]\d+)+$`) })

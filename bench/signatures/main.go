// Command signatures compares the library with the signatures that stanc lists.
// Each must be accepted with the same result type, or be refused by name.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/types"
)

var (
	// Such as "rep_array(array[] int, int) => array[,] int".
	signatureLine = regexp.MustCompile(`^(\w+)\((.*)\) => (.+)$`)
	typeToken     = regexp.MustCompile(`array\[,*\]|\w+|=>|[()]`)
)

func main() {
	stanc := flag.String("stanc", "stanc", "path of stanc")
	flag.Parse()
	dump, err := exec.Command(*stanc, "--dump-stan-math-signatures").Output()
	if err != nil {
		log.Fatal(err)
	}
	counts, gaps := map[string]int{}, map[string][]string{}
	for line := range strings.SplitSeq(strings.TrimSpace(string(dump)), "\n") {
		parts := signatureLine.FindStringSubmatch(line)
		if parts == nil {
			log.Fatalf("cannot read %q", line)
		}
		outcome := compare(parts[1], parts[2], parts[3])
		counts[outcome]++
		if outcome == "missing" {
			gaps[parts[1]] = append(gaps[parts[1]], line)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gaps)) {
		fmt.Printf("missing %d such as %s\n", len(gaps[name]), gaps[name][0])
	}
	fmt.Printf("%d signatures match, %d are refused by name, %d have complex types, %d are missing\n",
		counts["match"], counts["refused"], counts["complex"], counts["missing"])
	if len(gaps) > 0 {
		fmt.Println("FAIL")
		os.Exit(1)
	}
	fmt.Println("PASS")
}

func compare(name, params, result string) string {
	if _, refused := standard.Table().Refusal(name); refused {
		return "refused"
	}
	if strings.Contains(params+result, "complex") {
		return "complex"
	}
	args, want := parseTypes(params), parseTypes(result)[0]
	var best types.Type
	cheapest := -1
	for _, s := range standard.Table().Signatures(name) {
		if t, cost, ok := s.Match(args); ok && (cheapest < 0 || cost < cheapest) {
			best, cheapest = t, cost
		}
	}
	if !best.Equal(want) {
		return "missing"
	}
	return "match"
}

func parseTypes(text string) []types.Type {
	p := typeParser(append(typeToken.FindAllString(text, -1), ")"))
	return p.list()
}

// typeParser holds the tokens that are still to be read.
type typeParser []string

func (p *typeParser) next() string {
	token := (*p)[0]
	*p = (*p)[1:]
	return token
}

// list reads types, and the parenthesis that closes them.
func (p *typeParser) list() (list []types.Type) {
	for (*p)[0] != ")" {
		list = append(list, p.one())
	}
	p.next()
	return list
}

func (p *typeParser) one() types.Type {
	switch token := p.next(); {
	case token == "data" || token == "=>":
		return p.one()
	case token == "tuple":
		p.next()
		return types.Type{Base: types.Tuple, Members: p.list()}
	case token == "(":
		return types.Type{Base: types.Function, Members: append(p.list(), p.one())}
	case strings.HasPrefix(token, "array["):
		return p.one().Array(1 + strings.Count(token, ","))
	default:
		base, _ := types.BaseNamed(token)
		return types.Of(base)
	}
}

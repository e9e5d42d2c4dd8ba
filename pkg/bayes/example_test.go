package bayes_test

import (
	"bytes"
	"fmt"
	"log"
	"math"

	"github.com/bayesq/bayesq/pkg/bayes"
)

func ExampleBelief() {
	belief, err := bayes.NewBelief([]string{"sick", "well"}, []float64{0.01, 0.99})
	if err != nil {
		log.Fatal(err)
	}
	for range 2 { // positive tests
		step, err := belief.Update([]float64{0.99, 0.05})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.4f\n", step.Posterior[0])
	}
	// Output:
	// 0.1667
	// 0.7984
}

func ExampleBetaBinomial() {
	posterior, err := bayes.BetaBinomial{Alpha: 1, Beta: 1}.Update(bayes.Data{N: 100, Sum: 67})
	if err != nil {
		log.Fatal(err)
	}
	p := posterior.Marginals()[0].Summary()
	fmt.Printf("%v: %.4f to %.4f\n", posterior, p.Lower, p.Upper)
	// Output: Beta(68, 34): 0.5728 to 0.7544
}

func ExampleClassifier() {
	message := func(text string) []bayes.Value { return []bayes.Value{{Words: bytes.Fields([]byte(text))}} }
	counts := bayes.NewCounts([]bayes.Feature{{Name: "message", Kind: bayes.Multinomial}})
	counts.Add("spam", message("win a prize"))
	counts.Add("ham", message("lunch at noon"))
	classifier, err := bayes.NewClassifier(counts, 1)
	if err != nil {
		log.Fatal(err)
	}
	p := classifier.Classify(message("a prize"))
	fmt.Printf("%s %.2f\n", counts.Labels()[p.Class], math.Exp(p.LogProbs[p.Class]))
	// Output: spam 0.80
}

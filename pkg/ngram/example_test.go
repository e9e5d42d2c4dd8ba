package ngram_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bayesq/bayesq/pkg/ngram"
)

func ExampleModel() {
	model, err := ngram.Open(context.Background(), "testdata/pets.arpa")
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	fmt.Printf("%.2f\n", model.Score([]byte("The cat sleeps")).Log10Prob)
	fmt.Println(model.Next("the", 1)[0].Word)
	fmt.Println(model.Correct("Teh  cta sleeps!", ngram.Typos{MaxEdits: 2, Penalty: 2}))
	// Output:
	// -0.70
	// cat
	// The  cat sleeps!
}

package naive

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// train takes a table through a shard and the model file, as a job does.
func train(t *testing.T, text string, roles Roles) *Model {
	t.Helper()
	roles.Label, roles.TextKind = "label", bayes.Multinomial
	data := must(table.Parse("t", []byte(text)))
	schema, _, err := InferSchema(data, roles)
	if err != nil {
		t.Fatal(err)
	}
	examples := must(schema.Bind(data))
	var shard, file bytes.Buffer
	if err := new(Census).Add(data, examples); err != nil {
		t.Fatal(err)
	}
	if err := examples.WriteShard(&shard); err != nil {
		t.Fatal(err)
	}
	if err := (&Model{schema, 1, must(schema.CountShard(&shard))}).Write(&file); err != nil {
		t.Fatal(err)
	}
	return must(ReadModel("m", file.Bytes()))
}

// classify returns each row's probability of the first label in order.
func classify(t *testing.T, m *Model, text string) (probabilities []float64, _ *Evaluation) {
	t.Helper()
	evaluation, err := m.Classify(t.Context(), m.Schema.ReadStream("t", strings.NewReader(text)), 0, func(p bayes.Prediction, _ []bayes.Clue) error {
		probabilities = append(probabilities, math.Exp(p.LogProbs[0]))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return probabilities, evaluation
}

func TestProbabilitiesWorkedOnPaper(t *testing.T) {
	// With Laplace smoothing, P(x | a) = 3/4 and P(x | b) = 1/3 in each of these, so P(a | x) = 9/13.
	for name, c := range map[string]struct {
		train, test string
		roles       Roles
	}{
		"categories":               {"label,c\na,x\na,x\nb,y\nb,NA\n", "c\nx\n", Roles{}},
		"NaN is a gap":             {"label,c\na,x\na,x\nb,y\nb,NaN\nnan,x\n", "c\nx\n", Roles{}},
		"NA is a value in JSON":    {`[{"label":"a","c":"NA"},{"label":"a","c":"NA"},{"label":"b","c":"DE"},{"label":"b"}]`, `{"c":"NA"}`, Roles{}},
		"accents, composed or not": {"label,c\na,é\na,e\u0301\nb,y\nb,\n", "c\ne\u0301\n", Roles{}},
		"codes that became floats": {"label,c\na,1\na,1\nb,2\nb,\n", "c\n1.0\n", Roles{Categorical: []string{"c"}}},
		"words on lines":           {"label,c\na,é\na,e\u0301\nb,y\nb,\n", "e\u0301\runseen\r", Roles{Text: []string{"c"}}},
		"lists of words":           {`[{"label":"a","c":["x","x"]},{"label":"a","c":[]},{"label":"b","c":["y"]},{"label":"b"}]`, `{"c":["x"]}`, Roles{Text: []string{"c"}}},
	} {
		if got, _ := classify(t, train(t, c.train, c.roles), c.test); math.Abs(got[0]-9.0/13) > 1e-12 {
			t.Errorf("%s: got %v, want 9/13", name, got)
		}
	}
}

func TestMeasurements(t *testing.T) {
	// The classes are Normal(0, 1) and Normal(2, 1), so the log odds at x are 2 - 2x.
	got, _ := classify(t, train(t, "label;x\na;-1\na;1\nb;1\nb;3\n", Roles{}), "id;x\n1;0,5\n")
	if want := 1 / (1 + math.Exp(-1)); math.Abs(got[0]-want) > 1e-8 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLabelsAreScoredHoweverTheyAreSpelled(t *testing.T) {
	_, e := classify(t, train(t, "label,c\n0,x\n1,y\n", Roles{}), "label,c\n0.0,x\n1.0,y\n1.0,x\n,x\n2.0,x\n")
	if want := -math.Log(2.0/3*2/3/3) / 3; e.Accuracy() != 0.5 || e.UnknownLabels != 1 || math.Abs(e.LogLoss()-want) > 1e-12 {
		t.Errorf("got %+v, with a log loss of %v; want %v", e, e.LogLoss(), want)
	}
}

func TestAColumnWithNoRole(t *testing.T) {
	for _, c := range []struct{ name, cell, want string }{
		{"weight", `%d.5`, "[{weight gaussian}] []"},
		{"paid", `%d`, "[{paid gaussian}] []"},
		{"town", `"Upper %c"`, "[{town categorical}] []"},
		{"message", `"see you at %d"`, "[{message multinomial}] [column \"message\" is taken as text"},
		{"id", `%d`, "only tells the rows apart"},
		{"PassengerId", `%d`, "only tells the rows apart"},
		{"tags", `[%d]`, "holds lists"},
		{"price", `"$%d"`, "t:1: column \"price\" holds amounts"},
		{"mass", `"%d kg"`, "holds amounts"},
	} {
		var text []byte
		for i := range 10 {
			text = fmt.Appendf(text, `{"label": "a", "`+c.name+`": `+c.cell+"}\n", 'A'+i)
		}
		schema, notes, err := InferSchema(must(table.Parse("t", text)), Roles{Label: "label", TextKind: bayes.Multinomial})
		if got := fmt.Sprint(schema.Features, notes, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAShardThatIsCutShortIsAnError(t *testing.T) {
	schema := Schema{Features: []bayes.Feature{{Name: "c", Kind: bayes.Categorical}}}
	row := appendText(appendText(nil, "label"), "cell")
	for n := 1; n < len(row); n++ {
		if _, err := schema.CountShard(bytes.NewReader(row[:n])); err == nil {
			t.Errorf("%d of %d bytes were counted", n, len(row))
		}
	}
}

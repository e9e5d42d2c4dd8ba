// Package testfunc has standard functions with known minima, for trying out and comparing optimizers.
package testfunc

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/pkg/bo"
)

// A Function is a problem to minimise.
type Function struct {
	Name    string
	Space   bo.Space
	Minimum float64
	// Noise is the standard deviation of the normal noise that an observation adds to Value.
	Noise float64
	Value func(x bo.Point) float64
}

// All returns the functions.
func All() []Function {
	const hartmann6Minimum = -3.3223680114
	return []Function{
		{Name: "branin", Space: Box(-5, 10, 0, 15), Minimum: 5 / (4 * math.Pi), Value: branin},
		{Name: "hartmann6", Space: cube(6, 0, 1), Minimum: hartmann6Minimum, Value: hartmann6},
		{Name: "rosenbrock4", Space: cube(4, -5, 10), Value: rosenbrock},
		{Name: "levy5", Space: Box(-5, 15, -13, 7, -3, 17, -15, 5, -6, 14), Value: levy},
		{Name: "ackley5", Space: Box(-8, 22, -20, 10, -5, 25, -23, 7, -11, 19), Value: ackley},
		{Name: "hartmann3_noisy", Space: cube(3, 0, 1), Minimum: -3.8627797873, Noise: 0.2, Value: hartmann3},
		{Name: "mixed6", Space: mixedSpace(), Minimum: 0.1, Value: mixed},
		{Name: "hartmann6_in20", Space: cube(20, 0, 1), Minimum: hartmann6Minimum, Value: func(x bo.Point) float64 {
			return hartmann6(bo.Point{x[2], x[6], x[7], x[11], x[15], x[18]})
		}},
	}
}

// Lookup returns the function with the given name.
func Lookup(name string) (Function, bool) {
	for _, f := range All() {
		if f.Name == name {
			return f, true
		}
	}
	return Function{}, false
}

// Box returns a space of floats named x1, x2 and so on, given the low and the high bound of each.
func Box(bounds ...float64) bo.Space {
	var space bo.Space
	for pair := range slices.Chunk(bounds, 2) {
		space = append(space, bo.Param{Name: fmt.Sprint("x", len(space)+1), Type: bo.Float, Low: pair[0], High: pair[1]})
	}
	return space
}

func cube(dim int, low, high float64) bo.Space {
	return Box(slices.Repeat([]float64{low, high}, dim)...)
}

func square(v float64) float64 { return v * v }

func branin(x bo.Point) float64 {
	return square(x[1]-5.1*square(x[0]/(2*math.Pi))+5*x[0]/math.Pi-6) + 10*(1-1/(8*math.Pi))*math.Cos(x[0]) + 10
}

func rosenbrock(x bo.Point) float64 {
	sum := 0.0
	for i, v := range x[:len(x)-1] {
		sum += 100*square(x[i+1]-v*v) + square(1-v)
	}
	return sum
}

func levy(x bo.Point) float64 {
	w := func(i int) float64 { return 1 + (x[i]-1)/4 }
	last := len(x) - 1
	sum := square(math.Sin(math.Pi*w(0))) + square(w(last)-1)*(1+square(math.Sin(2*math.Pi*w(last))))
	for i := range last {
		sum += square(w(i)-1) * (1 + 10*square(math.Sin(math.Pi*w(i)+1)))
	}
	return sum
}

func ackley(x bo.Point) float64 {
	var squares, cosines float64
	for _, v := range x {
		squares += v * v / float64(len(x))
		cosines += math.Cos(2*math.Pi*v) / float64(len(x))
	}
	return -20*math.Exp(-0.2*math.Sqrt(squares)) - math.Exp(cosines) + 20 + math.E
}

func hartmann(x bo.Point, widths, centres [4][]float64) float64 {
	sum := 0.0
	for i, depth := range [4]float64{1, 1.2, 3, 3.2} {
		distance := 0.0
		for j, v := range x {
			distance += widths[i][j] * square(v-centres[i][j]/10000)
		}
		sum -= depth * math.Exp(-distance)
	}
	return sum
}

func hartmann3(x bo.Point) float64 {
	return hartmann(x,
		[4][]float64{{3, 10, 30}, {0.1, 10, 35}, {3, 10, 30}, {0.1, 10, 35}},
		[4][]float64{{3689, 1170, 2673}, {4699, 4387, 7470}, {1091, 8732, 5547}, {381, 5743, 8828}})
}

func hartmann6(x bo.Point) float64 {
	return hartmann(x,
		[4][]float64{{10, 3, 17, 3.5, 1.7, 8}, {0.05, 10, 17, 0.1, 8, 14}, {3, 3.5, 1.7, 10, 17, 8}, {17, 8, 0.05, 10, 0.1, 14}},
		[4][]float64{
			{1312, 1696, 5569, 124, 8283, 5886}, {2329, 4135, 8307, 3736, 1004, 9991},
			{2348, 1451, 3522, 2883, 3047, 6650}, {4047, 8828, 8732, 5743, 1091, 381},
		})
}

func mixedSpace() bo.Space {
	return bo.Space{
		{Name: "lr", Type: bo.Float, Low: 1e-5, High: 1, Log: true},
		{Name: "dropout", Type: bo.Float, Low: 0, High: 0.8},
		{Name: "layers", Type: bo.Int, Low: 1, High: 8},
		{Name: "batch", Type: bo.Int, Low: 8, High: 512, Log: true},
		{Name: "opt", Type: bo.Choice, Values: []string{"sgd", "adam", "rmsprop"}},
		{Name: "act", Type: bo.Choice, Values: []string{"relu", "tanh", "gelu", "sigmoid"}},
	}
}

// mixed imitates the loss of a neural network, whose best learning rate depends on optimizer and batch.
func mixed(x bo.Point) float64 {
	opt, act := int(x[4]), int(x[5])
	batch, layers := math.Log2(x[3])-5, x[2]-6
	rate := math.Log10(x[0]) - [...]float64{-1, -3.5, -2.5}[opt] - 0.25*batch
	return 0.1 + [...]float64{0.15, 0, 0.3}[opt] + [...]float64{0.1, 0.4, 0, 0.8}[act] +
		math.Log1p(rate*rate) + 0.04*batch*batch + 0.03*layers*layers + 3*square(x[1]-0.2-0.02*layers)
}

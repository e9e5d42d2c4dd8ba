package main

import "fmt"

const (
	regression = `data { int N; vector[N] x; vector[N] y; } parameters { real b; real<lower=0> s; } model { b ~ normal(0, 1); %s }`
	generator  = `data { int N; vector[N] x; }
generated quantities { real b = normal_rng(0, 1); real s = lognormal_rng(0, 1); array[N] real y = normal_rng(b * x, s); }`
	design = `{"N": 10, "x": [-1.5, -1, -0.6, -0.3, -0.1, 0.1, 0.3, 0.6, 1, 1.5]}`
)

func (b *bench) calibration() error {
	for _, c := range []struct {
		name, statements string
		right            bool
	}{
		{"the right model", "s ~ lognormal(0, 1); y ~ normal(b * x, s);", true},
		{"a scale of 0.6 times the generator's", "s ~ lognormal(0, 1); y ~ normal(b * x, 0.6 * s);", false},
		{"a missing Jacobian", "log(s) ~ normal(0, 1); y ~ normal(b * x, s);", false},
	} {
		if err := b.write(map[string]string{"m.stan": fmt.Sprintf(regression, c.statements), "g.stan": generator, "d.json": design}); err != nil {
			return err
		}
		passed := 0
		for seed := range *seeds {
			var result struct{ Calibrated bool }
			_, err := b.job(&result, "calibrate", b.path("m.stan"), "--data", b.path("d.json"), "--generator", b.path("g.stan"),
				"--fits", fmt.Sprint(*fits), "--seed", fmt.Sprint(seed+1))
			if err != nil {
				return err
			}
			if result.Calibrated {
				passed++
			}
		}
		b.Judge(c.right && 10*passed >= 9**seeds || !c.right && passed == 0, "%s is called calibrated under %d of %d seeds", c.name, passed, *seeds)
	}
	return nil
}

// Each case is a program that fails on the line with "want:". Cases end with ---.
model {
  real x = 1 // want: expected ";" at the end of this line
  x = 2;
}
---
parameters { real x; // want: this "{" is not closed before "model"
model { }
---
paramters { } // want: unknown block "paramters" (did you mean "parameters"?)
---
model { }
data { } // want: the data block is repeated or out of order
---
/* unclosed // want: no closing
---
model { print("a); } // want: no closing quote
---
model { real x = 1 − 2; } // want: unexpected character '−'; outside comments
---
data { real my.x; } // want: a name starts with a letter
---
data { vectr[3] x; } // want: unknown type "vectr" (did you mean "vector"?)
---
model { double x; } // want: did you mean "real"
---
data { vector x; } // want: vector is declared as "vector[N] name"
---
data { int[3] x; } // want: an array is declared as "array[N] int name"
---
data { real model; } // want: "model" is a reserved word
---
data { real x__; } // want: two underscores
---
data { real x; x = 1; } // want: holds only declarations
---
data { real x = 1; } // want: declare it in transformed data
---
parameters { real<lower=0, multiplier=2> x; } // want: not both
---
parameters { simplex<lower=0>[2] x; } // want: simplex takes no bounds
---
data { tuple(real) x; } // want: a tuple needs two members
---
data { complex z; } // want: complex is not supported: bayesq has no complex numbers
---
model { target += 2i; } // want: 2i is not supported
---
model { target += 3000000000; } // want: too large for an int
---
model { if (true) ; } // want: write 1 for true
---
model { int n; if (n = 1) ; } // want: equality is "=="
---
functions { real f(vector[3] v) { return 1; } } // want: take no sizes
---
functions { real f(real<lower=0> x) { return x; } } // want: take no constraints
---
parameters { real sigma; }
model { target += sigam; } // want: unknown variable "sigam" (did you mean "sigma"?)
---
model { target += pi; } // want: is called as pi(...)
---
data { vector[N] y; int N; } // want: it is declared later, in the data block
---
model { real mu = 1; }
generated quantities { real z = mu; } // want: declare it in transformed parameters
---
functions { real f() { return N; } } // want: a function sees only its arguments
data { int N; }
---
model { lp__ = lp__ + 1; } // want: lp__ is not a variable
---
data { int n; }
model { for (n in 1:3) ; } // want: n is already declared, at errors.stan:
---
model { { real x; } x = 1; } // want: unknown variable "x"
---
data { real y; }
model { y = 1; } // want: it belongs to the data block
---
model { for (i in 1:3) i = 2; } // want: a loop's variable
---
functions { void f(vector v) { v[1] = 2; } } // want: an argument of the function
---
model { real x; exp(x) = 2; } // want: must be a variable
---
model { array[3, 3] real a; a[1:2][1] = a[1]; } // want: no brackets may follow a range
---
model { int n = 1.5; } // want: cannot assign real to n, which is int
---
model { int n = 1; n += 0.5; } // want: cannot assign real to n
---
model { vector[2] v = [1, 2]; } // want: ' transposes
---
model { vector[2] v = {1, 2}; } // want: to_vector converts
---
model { real a; int b; (a, b) = (1, 2.5); } // want: cannot assign tuple(int, real) to the left side
---
parameters { vector[3] beta; }
model { beta[1, 2] ~ normal(0, 1); } // want: too many indexes: beta is vector, which takes 1, got 2
---
model { vector[2] v; target += v[1.0]; } // want: an index must be an int or an array of ints, got real
---
model { target += (1, 2).3; } // want: has members 1 to 2, got 3
---
model { vector[2] v; target += v * v; } // want: vector * vector is not defined; ".*" works element by element
---
model { array[2] real a; target += a + 1; } // want: arithmetic needs vectors or matrices
---
model { target += 1.5 %/% 2; } // want: it takes two ints
---
model { vector[2] v; if (v) ; } // want: a condition must be an int, got vector
---
model { target += 1 ? 2 : [1]; } // want: must have one type, got int and row_vector
---
model { target += {1, [2]}; } // want: the elements must have one type
---
model { target += [[1]']; } // want: square brackets hold numbers or row vectors
---
model { for (x in 3) ; } // want: a loop runs over a range
---
model { break; } // want: inside a loop
---
model { return; } // want: inside a function
---
model { real<lower=0> x; } // want: a local variable takes no constraints
---
data { int<lower=0.5> n; } // want: this bound must be int, got real
---
parameters { vector<lower=[1, 2]>[2] x; } // want: this bound must be real or vector, got row_vector
---
parameters { int<lower=1> k; } // want: an int parameter needs both bounds
---
parameters { int<lower=1, upper=3> k; int<lower=1, upper=k> j; } // want: a bound of an int parameter may depend only on data
---
parameters { int<lower=1, upper=3> k; vector[k] v; } // want: a size in the parameters block may depend only on data
---
generated quantities { vector[poisson_rng(3)] v; } // want: cannot be random
---
transformed parameters { int n = 1; } // want: a transformed parameter cannot be an int
---
model { 1 ~ normall(0, 1); } // want: unknown distribution "normall" (did you mean "normal"?)
---
model { 1 ~ normal_lpdf(0, 1); } // want: write normal
---
model { target += normal(1, 0, 1); } // want: normal is a distribution
---
model { 1.5 ~ poisson(2); } // want: poisson does not take (real, int)
---
model { target += normal_lpdf(1, 0, 1); } // want: takes a "|" after its first argument
---
model { target += pow(1 | 2); } // want: only probability functions take a "|"
---
model { normal_lpdf(1 | 0, 1); } // want: the result of normal_lpdf is not used
---
model { target += softmx([1]'); } // want: did you mean "softmax"
---
model { target += fft([1]'); } // want: fft is not supported: bayesq has no complex numbers
---
functions { vector f(vector a, vector b, array[] real x, array[] int n) { return a; } }
parameters { real x; }
model { target += map_rect(f, [1]', {[1]'}, {{x}}, {{1}}); } // want: argument 4 of map_rect must be data
---
model { {1} ~ laplace_marginal_poisson_log({1}); } // want: laplace_marginal_poisson_log is not supported
---
model { target += normal_rng(0, 1); } // want: normal_rng belongs in generated quantities
---
generated quantities { 1 ~ normal(0, 1); } // want: "~" belongs in the model block
---
generated quantities { real x = normal_lupdf(1 | 0, 1); } // want: use normal_lpdf here
---
transformed parameters { target += 1; } // want: "target +=" belongs in the model block
---
model { jacobian += 1; } // want: belongs in transformed parameters
---
functions { void f_lp() { } }
generated quantities { f_lp(); } // want: f_lp belongs in the model block
---
model { 1 ~ poisson(2) T[0.5, ]; } // want: the bound of a discrete distribution must be an int
---
functions { real f_lpdf(real y) { return y; } }
model { 1 ~ f() T[0, ]; } // want: that needs a function f_lccdf
---
functions { real f(real x) { if (x > 0) return x; } } // want: can reach its end without returning
---
functions { real f(real x) { while (1) { if (x > 0) break; return x; } } } // want: can reach its end
---
functions { int f() { return 1.5; } } // want: f returns int, got real
---
functions { real f(real x); } // want: declared but never defined
---
functions {
  real f(real x) { return x; }
  int f(real y) { return 1; } // want: f(real) is already defined
}
---
functions { real f_lpdf(int n) { return n; } } // want: end the name in _lpmf
---
functions { real f_lupdf(real y) { return y; } } // want: define f_lpdf instead
---
functions { void f() { } }
model { target += f(); } // want: f returns nothing
---
functions { real f(int a, real b) { return b; } real f(real a, int b) { return a; } }
model { target += f(1, 2); } // want: equally well
---
functions { real f(data real x) { return x; } }
parameters { real p; }
model { target += f(2 * p); } // want: argument 1 of f must be data
---
functions { int f(real x) { return to_int(x); } } // want: put "data" before
---
functions { vector f(real t, vector y, real k) { return y; } }
model { target += ode_rk45(f, [1]', 0, {1.0})[1]; } // want: ode_rk45 does not take (function(real, vector, real) vector
---
functions {
  vector f(real t, vector y, int a, real b) { return y; }
  vector f(real t, vector y, real a, int b) { return y; }
}
model { target += ode_rk45(f, [1]', 0, {1.0}, 1, 2)[1]; } // want: equally well

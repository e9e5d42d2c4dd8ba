// Every construct of the current language, which must pass with no warning.
functions {
  int factorial(int n);
  int factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }
  real twice(real x) { return later(x); }
  int twice(int x) { return 2 * x; }
  real later(real x) {
    while (1) {
      if (x > 0) return 2 * x;
      else reject("x is ", x);
    }
  }
  tuple(real, array[] int) both(data array[] int n, tuple(real, vector) t) { return (t.1, n); }
  real part_lpmf(array[] int y, int start, int end, vector rate) { return poisson_lupmf(y | rate[start:end]); }
  real unit_rng() { return uniform_rng(0, 1); }
  void prior_lp(real x) { x ~ std_normal(); }
  real positive_jacobian(real x) { jacobian += x; return exp(x); }
  vector decay(real t, vector y, real k, data array[] real unused) { return -k * y; }
}
data {
  int<lower=1> N, K;
  array[N] int<lower=0> y;
  array[2] tuple(real<lower=0>, array[N] vector[K]) pairs;
  vector[N] floors;;
}
transformed data {
  real u = unit_rng();
  array[2] real ints = {1, 2};
  matrix[2, 2] m = [[1, 2], [3, 4]];
  row_vector[0] none = [];
}
parameters {
  real<upper=1, lower=-1> a;
  real<offset=a, multiplier=2> b;
  vector<lower=floors>[N] rate;
  array[2] int<lower=1, upper=K> z;
  ordered[K] o; positive_ordered[K] po; simplex[K] s; unit_vector[K] uv;
  sum_to_zero_vector[K] sv; sum_to_zero_matrix[K, 2] sm;
  corr_matrix[K] R; cov_matrix[K] S; cholesky_factor_corr[K] L;
  cholesky_factor_cov[K] L1; cholesky_factor_cov[K + 1, K] L2;
  row_stochastic_matrix[2, K] P; column_stochastic_matrix[K, 2] Q;
}
transformed parameters {
  real<lower=0> c = positive_jacobian(b);
}
model {
  int n = twice(2) %/% 3 % 2;
  real T;
  array[N] int counts;
  (T, counts) = both(y, (a, rate));
  vector[K] column = S[:, 1] + S[1]' + S[, z[1]] + pairs[1].2[1] + S \ s + (s' / S)';
  matrix[2, 2] part = S[z, :2] + S[2:, 1:2] .^ 2;
  row_vector[2] across = S[1, z];
  column[1:2] .*= part[:, 1];
  for (x in part) if (x < 0 || !n) continue; else break;
  profile("likelihood") {
    target += reduce_sum(part_lupmf, y, 1, rate);
  }
  target += ode_rk45(decay, s, 0, {1.0}, a, ints)[1];
  prior_lp(a);
  {a, b} ~ normal(0, 1);
  rate ~ normal(rate, 1) T[0, 10];
  print("target is ", target());
}
generated quantities {
  int whole = to_int(a);
  array[N] int y_rep = poisson_rng(rate);
  if (is_nan(c)) fatal_error("c");
}

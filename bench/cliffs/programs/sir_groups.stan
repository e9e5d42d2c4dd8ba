// An SIR epidemic in G groups that meet by a contact matrix
functions {
  vector sir(real t, vector u, vector beta, real gamma, data matrix C) {
    int G = rows(C);
    vector[G] infected = beta .* u[1:G] .* (C * u[G + 1:2 * G]);
    return append_row(-infected, infected - gamma * u[G + 1:2 * G]);
  }
}
data { int G; int T; matrix[G, G] C; array[T] real ts; array[T, G] int y; }
transformed data { vector[2 * G] start = append_row(rep_vector(0.99, G), rep_vector(0.01, G)); }
parameters { vector<lower=0>[G] beta; real<lower=0> gamma; }
model {
  array[T] vector[2 * G] u = ode_rk45(sir, start, 0, ts, beta, gamma, C);
  beta ~ lognormal(0, 0.5); gamma ~ lognormal(-1, 0.5);
  for (t in 1:T) y[t] ~ poisson(1000 * u[t, G + 1:2 * G] + 1);
}

// A damped spring, of which only the position is seen.
functions {
  vector spring(real t, vector u, real stiffness, real damping) {
    return [u[2], -stiffness * u[1] - damping * u[2]]';
  }
}
data {
  int<lower=1> N;
  array[N] real t, y;
}
parameters {
  real<lower=0> stiffness, damping, sigma;
  vector[2] start;
}
model {
  array[N] vector[2] u = ode_rk45(spring, start, 0, t, stiffness, damping);
  stiffness ~ lognormal(0, 0.3);
  damping ~ lognormal(-1, 0.5);
  sigma ~ exponential(5);
  start ~ std_normal();
  y ~ normal(u[ : , 1], sigma);
}

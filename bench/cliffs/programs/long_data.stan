// A logistic regression with an intercept for each group, on many rows
data { int N; int K; int J; matrix[N, K] X; array[N] int group; array[N] int y; }
parameters { vector[K] b; vector[J] z; real<lower=0> tau; }
model {
  b ~ std_normal(); z ~ std_normal(); tau ~ std_normal();
  y ~ bernoulli_logit(X * b + (tau * z)[group]);
}

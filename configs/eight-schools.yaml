# The effect of coaching on test scores in eight schools (Rubin, 1981).
kind: mcmc
model: eight-schools.stan
data: eight-schools.json
seed: 1

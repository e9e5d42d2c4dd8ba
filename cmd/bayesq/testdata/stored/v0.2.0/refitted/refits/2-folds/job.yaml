kind: mcmc-refit
run: ../..
folds: 2

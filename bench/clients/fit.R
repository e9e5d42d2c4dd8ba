# Runs ordinary cmdstanr and brms code under whatever the variable CMDSTAN names, and appends the estimates
# and the times to a table. Run it under CmdStan and under the folder of `bayesq cmdstan`, and then compare.R:
#
#   Rscript bench/clients/fit.R OUT.csv [PATTERN]
#
# PATTERN chooses among the cases. All data are simulated.

args <- commandArgs(trailingOnly = TRUE)
suppressMessages({
  library(cmdstanr)
  library(brms)
})

set.seed(1)
n <- 200
d <- data.frame(x = rnorm(n), u = runif(n), g = factor(rep(1:20, each = n / 20)), trials = 12)
eta <- 0.3 + 0.6 * d$x + rnorm(20, 0, 0.6)[d$g] + rnorm(20, 0, 0.3)[d$g] * d$x
d$real <- eta + rnorm(n)
d$curved <- sin(6 * d$u) + rnorm(n, 0, 0.4)
d$count <- rnbinom(n, mu = exp(eta), size = 4)
d$inflated <- rpois(n, exp(eta)) * rbinom(n, 1, 0.7)
d$successes <- rbinom(n, d$trials, plogis(eta))
d$binary <- rbinom(n, 1, plogis(eta))
d$time <- rgamma(n, 3, 3 / exp(eta))
d$censored <- rbinom(n, 1, 0.2)
d$share <- rbeta(n, 8 * plogis(eta), 8 * plogis(-eta))
d$grade <- cut(eta + rlogis(n), c(-Inf, -1, 0.3, 1.5, Inf), ordered_result = TRUE, labels = 1:4)

estimates <- function(draws) {
  as.data.frame(posterior::summarise_draws(draws, "mean", mcse = posterior::mcse_mean))
}

# The time runs from the formula to the summary, and so includes compiling.
brms_case <- function(formula, family, ...) function() {
  time <- system.time({
    fit <- brm(formula, d, family, backend = "cmdstanr", cores = 2, seed = 1, refresh = 0, silent = 2, ...)
    summary(fit)
  })
  predicted <- array(rowMeans(posterior_predict(fit)), c(niterations(fit), nchains(fit), 1), list(NULL, NULL, "mean_prediction"))
  loo <- suppressWarnings(loo(fit))
  rows <- rbind(
    estimates(as_draws_array(fit, variable = "^(b|bs|sd|sds|cor)_|^(sigma|shape|phi|nu|zi)$", regex = TRUE)),
    estimates(posterior::as_draws_array(predicted)),
    # A sum over observations that share their draws has a few times the error that loo states for it.
    data.frame(variable = "elpd_loo", mean = loo$estimates["elpd_loo", "Estimate"], mcse = 3 * sqrt(sum(loo$pointwise[, "mcse_elpd_loo"]^2, na.rm = TRUE)))
  )
  list(rows = rows, time = time)
}

cmdstanr_case <- function() {
  program <- write_stan_file("
    data { int N; vector[N] x, y; }
    parameters { real a, b; real<lower=0> sigma; }
    model { y ~ normal(a + b * x, sigma); }
    generated quantities { real predicted = normal_rng(a + b, sigma); }")
  data <- list(N = n, x = d$x, y = d$real)
  named <- function(method, rows) transform(rows, variable = paste(method, variable))
  exact <- function(values) data.frame(variable = names(values), mean = unname(values), mcse = 1e-3)
  kept <- c("a", "b", "sigma")
  time <- system.time(capture.output({
    model <- cmdstan_model(program, force_recompile = TRUE)
    model$check_syntax(quiet = TRUE)
    stopifnot(identical(names(model$variables()$parameters), kept))
    fit <- model$sample(data, seed = 1, parallel_chains = 2, save_warmup = TRUE, thin = 2, metric = "dense_e", save_metric = TRUE, save_cmdstan_config = TRUE)
    stopifnot(dim(fit$draws(inc_warmup = TRUE))[1] == 1000, dim(fit$inv_metric()[[1]]) == 3, file.exists(fit$metric_files(), fit$config_files()))
    fit$cmdstan_summary()
    fit$cmdstan_diagnose()
    again <- model$sample(data, seed = 2, init = fit, iter_warmup = 0, adapt_engaged = FALSE, metric = "dense_e",
                          inv_metric = fit$inv_metric(), step_size = fit$metadata()$step_size_adaptation)
    mode <- model$optimize(data, seed = 1, jacobian = TRUE)
    fixed <- model$sample(data, seed = 1, chains = 1, fixed_param = TRUE, init = list(list(a = 1, b = 2, sigma = 3)))
    rough <- estimates(model$pathfinder(data, seed = 1)$draws(kept))
    rows <- rbind(
      named("sample", estimates(as_cmdstan_fit(fit$output_files())$draws(c("lp__", kept)))),
      named("given metric", estimates(again$draws(kept))),
      named("fixed_param", estimates(fixed$draws("predicted"))),
      named("generate_quantities", estimates(model$generate_quantities(again, data, seed = 1)$draws())),
      named("optimize", exact(mode$mle(kept))),
      named("laplace", estimates(model$laplace(data, mode = mode, seed = 1)$draws(kept))),
      named("pathfinder", transform(rough, mcse = 2 * mcse)), # resampled draws repeat
      named("diagnose", exact(c(gradient = model$diagnose(data, init = 0, error = 1e-4)$gradients()$model)))
    )
  }))
  list(rows = rows, time = time)
}

cases <- list(
  gaussian_slopes = brms_case(real ~ x + (x | g), gaussian()),
  cmdstanr = cmdstanr_case,
  student_spline = brms_case(curved ~ s(u), student(), control = list(adapt_delta = 0.95)),
  # From random initial values, one of CmdStan's chains runs off to a vast shape.
  negbinomial_threads = brms_case(count ~ x + (1 | g), negbinomial(), threads = threading(2), init = 0),
  bernoulli = brms_case(binary ~ x + (1 | g), bernoulli()),
  cumulative = brms_case(grade ~ x, cumulative()),
  zero_inflated_poisson = brms_case(inflated ~ x, zero_inflated_poisson()),
  weibull_censored = brms_case(time | cens(censored) ~ x, weibull()),
  beta = brms_case(share ~ x, Beta()),
  binomial = brms_case(successes | trials(trials) ~ x + (1 | g), binomial()),
  gamma_distributional = brms_case(bf(time ~ x, shape ~ u), Gamma("log"))
)

for (name in grep(if (length(args) > 1) args[2] else "", names(cases), value = TRUE)) {
  result <- cases[[name]]()
  cpu <- sum(result$time[c("user.self", "sys.self", "user.child", "sys.child")])
  cat(sprintf("%-24s %6.1f s, %6.1f s of CPU\n", name, result$time[["elapsed"]], cpu))
  write.table(cbind(case = name, result$rows, seconds = result$time[["elapsed"]], cpu), args[1],
              sep = ",", row.names = FALSE, append = file.exists(args[1]), col.names = !file.exists(args[1]))
}

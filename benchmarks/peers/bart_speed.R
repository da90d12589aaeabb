# One chain of dbarts at its defaults, on one core, keeping no more than it must.

one_chain <- function(x, y, x_test, burn_in, draws, seed) {
  set.seed(seed)
  seconds <- system.time(fit <- dbarts::bart(
    x, y, if (is.null(x_test)) matrix(0, 0, 0) else x_test,
    nskip = burn_in, ndpost = draws, keeptrainfits = FALSE, verbose = FALSE, keepcall = FALSE
  ))[["elapsed"]]
  list(seconds = seconds, mean = fit[["yhat.test.mean"]])
}

# One chain of the BART package. `x` has no constant column; `options` holds wbart's or pbart's own.

sample_chain <- function(x, y, x_new, binary, options, seed) {
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  if (!is.null(x_new)) {
    # BART reads a single test row as a column, so it is given twice.
    options$x.test <- if (nrow(x_new) == 1) rbind(x_new, x_new) else x_new
  }
  sampler <- if (binary) BART::pbart else BART::wbart
  set.seed(seed)
  fit <- do.call(sampler, c(list(x.train = quote(x), y.train = quote(y)), options))
  if (NROW(x_new) == 1) {
    fit$yhat.test <- fit[["yhat.test"]][, 1, drop = FALSE]
    fit$yhat.test.mean <- fit[["yhat.test.mean"]][1]
  }
  # wbart's sigma holds the burn-in, and every draw that thinning skips.
  if (!binary) {
    burn_in <- if (is.null(options$nskip)) formals(sampler)$nskip else options$nskip
    every <- if (is.null(options$keepevery)) 1 else options$keepevery
    fit$first.sigma <- fit$sigma[seq_len(burn_in)]
    fit$sigma <- fit$sigma[seq(burn_in + every, length(fit$sigma), by = every)]
  }
  fit
}

# What `pr.r.wbart` and `pr.r.pbart` return. Matrices have a row per draw.
fit <- function(x, y, x_new, binary, options, seed) {
  fit <- sample_chain(x, y, x_new, binary, options, seed)
  list(
    train = fit[["yhat.train"]], test = fit[["yhat.test"]], varcount = unname(fit$varcount),
    sigma = fit[["sigma"]], first_sigma = fit$first.sigma,
    trees = charToRaw(fit$treedraws$trees), cuts = unname(fit$treedraws$cutpoints),
    centre = if (binary) fit$binaryOffset else fit$mu
  )
}

# Draws of the expected response at `x_new` (`x` if that is NULL), a column each, or their mean.
posterior <- function(x, y, x_new, binary, options, seed, mean_only) {
  options$nkeeptreedraws <- 0
  if (!is.null(x_new)) options$nkeeptrain <- 0
  fit <- sample_chain(x, y, x_new, binary, options, seed)
  draws <- fit[[if (is.null(x_new)) "yhat.train" else "yhat.test"]]
  if (binary) draws <- pnorm(draws)
  list(draws = if (mean_only) colMeans(draws) else t(draws), sigma = fit[["sigma"]])
}

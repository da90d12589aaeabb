# One chain of dbarts, on R's own generator. `options` holds arguments of dbarts::bart.

call_bart <- function(x, y, binary, options, seed, ...) {
  # The usual estimate of sigma is a linear fit's, which needs more rows than columns.
  if (!binary && is.null(options$sigest) && ncol(x) + 1 >= nrow(x)) options$sigest <- sd(y)
  # A burn-in that thinning rounds down to nothing is an error unless it is 0.
  if (isTRUE(options$nskip < options$keepevery)) options$nskip <- 0
  options$proposalprobs <- unlist(options$proposalprobs)
  data <- list(x.train = quote(x), y.train = quote(y), verbose = FALSE, keepcall = FALSE)
  set.seed(seed)
  do.call(dbarts::bart, c(data, options, list(...)))
}

# What `pr.r.dbarts` returns. Matrices have a row per draw.
fit <- function(x, y, x_new, binary, options, seed) {
  options$x.test <- x_new
  fit <- call_bart(x, y, binary, options, seed)
  offset <- if (is.null(options$binaryOffset)) 0 else options$binaryOffset
  list(
    train = fit[["yhat.train"]], test = fit[["yhat.test"]], varcount = unname(fit$varcount),
    sigma = fit[["sigma"]], first_sigma = fit$first.sigma,
    # getTrees() would drop every row down every tree, which takes longer than the sampling.
    trees = if (options$keeptrees) writeBin(fit$fit$state[[1]]@savedTrees, raw()),
    centre = if (binary) offset else mean(range(y)), scale = if (binary) 1 else diff(range(y))
  )
}

# Draws of the expected response at `x_new` (`x` if that is NULL), a column each, or their mean.
# They are those of dbarts::bart, taken a few at a time to show progress and spare memory.
posterior <- function(x, y, x_new, binary, options, seed, mean_only) {
  sampler <- call_bart(
    x, y, binary, options, seed,
    keeptrainfits = is.null(x_new), sampleronly = TRUE
  )
  burn_in <- sampler$control@n.burn
  total <- sampler$control@n.samples
  rows <- if (is.null(x_new)) nrow(x) else nrow(x_new)
  in_steps <- function(count) {
    split(seq_len(count), (seq_len(count) - 1) %/% ceiling(5e5 / max(rows, nrow(x))))
  }
  for (step in in_steps(burn_in)) {
    sampler$run(0L, length(step), updateState = FALSE)
    report_progress(max(step) / (burn_in + total))
  }
  if (!is.null(x_new)) {
    offset <- sampler$data@offset
    sampler$setTestPredictorAndOffset(x_new, if (!is.null(offset)) rep(offset[1], rows))
  }
  draws <- if (mean_only) numeric(rows) else matrix(0, rows, total)
  sigma <- numeric(total)
  for (step in in_steps(total)) {
    drawn <- sampler$run(0L, length(step), updateState = FALSE)
    f <- matrix(if (is.null(x_new)) drawn$train else drawn$test, rows)
    if (binary) f <- pnorm(f)
    if (mean_only) draws <- draws + rowSums(f) / total else draws[, step] <- f
    sigma[step] <- drawn$sigma
    report_progress((burn_in + max(step)) / (burn_in + total))
  }
  list(draws = draws, sigma = if (!binary) sigma)
}

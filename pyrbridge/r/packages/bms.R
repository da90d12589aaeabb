# Bayesian model averaging with BMS.

# The corrections below were written for one version of BMS, and are applied to no other.
PATCHED_VERSION <- "0.3.5"
is_patched <- function() packageVersion("BMS") == PATCHED_VERSION

# A copy of the BMS function `original` that finds the definitions in `...` before BMS's own.
with_masks <- function(original, ...) {
  environment(original) <- list2env(list(...), parent = asNamespace("BMS"))
  original
}

# BMS::bms, silent and repeatable. It reseeds from the clock just before its loop: masking that
# call also gives us its frame, which holds the state that its result leaves out.
# `watch(frame)` is called every `every` draws, in place of writing the log.
run_bms <- function(arguments, seed, every = 5000, watch = function(frame) NULL) {
  frame <- NULL
  bms <- with_masks(
    BMS::bms,
    set.seed = function(...) frame <<- parent.frame(),
    cat = function(...) {
      if (!is.null(frame)) {
        report_progress(frame$i / frame$nrep)
        watch(frame)
      }
    }
  )
  set.seed(seed)
  data <- arguments$X.data
  arguments$X.data <- quote(data)  # keeps the data out of the call that messages print
  fit <- do.call("bms", c(arguments, user.int = FALSE, logfile = "", logstep = every))
  list(fit = fit, frame = frame)
}

# The best models, one to a row, with their log weights and visits.
top_models_of <- function(fit) {
  top <- fit$topmod
  models <- if (length(top$lik())) top$bool_binary() == 1 else logical(0)
  list(models = t(matrix(models, nrow = fit$info$K)), log_weights = top$lik(), visits = top$ncount())
}

# BMS's hypergeometric function 2F1((N - 1) / 2, 1; (k + a) / 2; z) from pbeta. BMS cuts its power
# series short, which is out by several per cent when there are few rows and R-squared is high.
whole_hypergeometric <- function(N, K, a) {
  list(calcit = function(z, k) {
    p <- (k + a) / 2 - 1
    q <- (N - 1) / 2 - p
    z <- min(max(z, 1e-300), 1 - 1e-13)
    p * exp(pbeta(z, p, q, log.p = TRUE) + lbeta(p, q) - p * log(z) - q * log1p(-z))
  })
}

# BMS's g-prior `g` for `data`, as the object that bms also takes.
g_prior <- function(g, data, guard_rank) {
  if (!is_patched()) return(g)
  hyper <- with_masks(BMS:::.gprior.hyperg.init, .f21_4hyperg = whole_hypergeometric)
  choose <- with_masks(BMS:::.choose.gprior, .gprior.hyperg.init = hyper)
  yty <- sum((data[, 1] - mean(data[, 1]))^2)
  build <- function() choose(g, nrow(data), ncol(data) - 1, return.g.stats = TRUE, yty = yty)
  prior <- build()
  # Under EBL the two functions share a cache that goes stale when g is estimated as zero.
  prior$lprobcalc$just.loglik <- build()$lprobcalc$just.loglik
  if (guard_rank) {
    moments <- prior$lprobcalc$lprob.all
    prior$lprobcalc$lprob.all <- function(ymy, k, bhat, diag.inverse, ...) {
      if (k > 0 && max(diag.inverse) > 1e12) stop("stumbled on rank-deficient model")
      moments(ymy, k, bhat, diag.inverse)
    }
  }
  prior
}

# By model size, the log of the Hastings ratio that BMS's samplers leave out. They propose to leave
# the largest size allowed too often, and "rev.jump" also the smallest and the full model.
hastings <- function(mcmc, columns, fixed, most) {
  by_size <- numeric(columns + 2)
  if (!is_patched()) return(by_size)
  if (mcmc == "rev.jump") by_size[c(fixed, columns) + 1] <- log(2)
  if (mcmc != "enumerate" && fixed < most && most < columns) {
    by_size[most + 1] <- log((columns - fixed) / (most - fixed))
  }
  by_size
}

# BMS's model prior for the first `real` columns, plus `by_size`. Models with any other column,
# which is only there because BMS cannot do with fewer, get no weight.
model_prior <- function(mprior, size, real, fixed, by_size, padded) {
  own <- seq_len(real)
  prior <- if (real > length(fixed)) {
    BMS:::.choose.mprior(mprior, if (length(size)) size else NA, K = real, fixed.pos = fixed)
  } else {
    list(mp.mode = "uniform", mp.msize = real, pmp = function(...) 0)
  }
  plain <- prior$pmp
  if (padded || any(by_size != 0)) {
    prior$pmp <- function(ki, mdraw, ...) {
      if (padded && sum(mdraw[own]) < ki) return(-1e9)
      plain(ki = ki, mdraw = mdraw[own]) + by_size[[ki + 1]]
    }
  }
  prior
}

# One segment of a chain, or one part of an enumeration, for bayesian_pip. `data` holds the
# response, `real` columns and any padding. Returns BMS's sums, which can be merged.
bms_sums <- function(data, real, g, mprior, mprior_size, fixed, mcmc, nmodel,
                     start, iter, records, seed) {
  if (!is_patched()) {
    warning("BMS ", packageVersion("BMS"), " runs without the corrections that were written for ",
            PATCHED_VERSION, ". Use that version, or engine='native'.", call. = FALSE)
  }
  columns <- ncol(data) - 1
  by_size <- hastings(mcmc, columns, length(fixed), nrow(data) - 3)
  at <- numeric(0)
  so_far <- NULL
  every <- if (mcmc == "enumerate") 5000 else max(iter %/% records, 1)
  result <- run_bms(
    list(
      X.data = data, burn = 1, iter = if (is.null(iter)) NA else iter, nmodel = nmodel,
      mcmc = mcmc, start.value = start, fixed.reg = fixed,
      g = g_prior(g, data, guard_rank = columns > nrow(data) - 3),
      mprior = model_prior(mprior, mprior_size, real, fixed, by_size, columns > real)
    ),
    seed, every,
    watch = function(frame) {
      if (mcmc != "enumerate") {
        at <<- c(at, frame$i - 2)  # less the draw of burn-in and the one about to be made
        so_far <<- rbind(so_far, frame$inccount)
      }
    }
  )
  info <- result$fit$info
  top <- top_models_of(result$fit)
  top$log_weights <- top$log_weights - by_size[rowSums(top$models) + 1]
  c(top, list(
    scalars = list(
      weight = info$cumsumweights, log_unit = result$frame$mid.lik, visited = info$models.visited,
      shrinkage = result$fit$gprior.info$shrinkage.moments[[1]]
    ),
    inclusion = info$inccount, first_moment = as.numeric(info$b1mo),
    second_moment = as.numeric(info$b2mo), positive = as.numeric(info$pos.sign), sizes = info$k.vec,
    recorded_at = c(at, info$iter), inclusion_so_far = rbind(so_far, info$inccount),
    last = result$frame$molddraw == 1
  ))
}

# BMS as it is, for pr.r.bms. `reg` lists the columns whose densities are wanted.
bms_fit <- function(arguments, seed, newdata, probs, reg) {
  result <- run_bms(arguments, seed)
  fit <- result$fit
  info <- fit$info
  top <- top_models_of(fit)
  exact <- exp(top$log_weights - max(top$log_weights, -Inf))
  # pmp.bma does not normalise an enumeration's probabilities.
  enumerated <- fit$arguments$mcmc == "enum"
  shares <- if (enumerated) exp(top$log_weights - result$frame$mid.lik) else top$visits
  shares <- shares / info$cumsumweights
  out <- list(
    coef = coef(fit, order.by.pip = FALSE)[, 1:4], models = top$models,
    pmp = cbind(exact / sum(exact) * sum(shares), shares),
    sizes = cbind(fit$mprior.info$mp.Kdist, info$k.vec / info$cumsumweights),
    enumerated = enumerated,
    scalars = list(
      cons = info$cons, mean.size = info$msize / info$cumsumweights, iter = info$iter,
      burn = info$burn, models.visited = info$models.visited, corr.pmp = as.numeric(info$corr.pmp),
      shrinkage = if (fit$gprior.info$return.g.stats) fit$gprior.info$shrinkage.moments[[1]] else NaN
    ),
    density = lapply(reg, function(column) {
      curve <- density(fit, reg = column, plot = FALSE)
      cbind(curve$x, curve$y)
    })
  )
  if (!is.null(newdata)) {
    out$predicted <- predict(fit, newdata)
    if (length(probs)) {
      forecast <- BMS::pred.density(fit, newdata)
      quantiles <- matrix(quantile(forecast, probs), nrow(newdata))
      out$pred.density <- cbind(forecast$fit, forecast$std.err, quantiles)
    }
  }
  out
}

# Answers from plain R on the raw data, sharing nothing with the package.

plain_bms <- function(data, ...) {
  BMS::bms(data, mcmc = "enumerate", user.int = FALSE, ...)
}

bms_summary <- function(data, ...) {
  fit <- plain_bms(data, ...)
  total <- fit$info$cumsumweights
  list(
    table = coef(fit, order.by.pip = FALSE)[, 1:4], sizes = fit$info$k.vec / total,
    prior_sizes = fit$mprior.info$mp.Kdist, intercept = fit$info$cons,
    shrinkage = fit$gprior.info$shrinkage.moments[[1]], predicted = predict(fit)
  )
}

bms_curves <- function(data, newdata, reg, ...) {
  fit <- plain_bms(data, ...)
  forecast <- BMS::pred.density(fit, newdata, n = 2, hnbsteps = 400)
  curve <- density(fit, reg = reg, plot = FALSE, n = 200, hnbsteps = 400)
  # BMS's own quantiles come from a coarse grid, so integrate its density instead.
  ends <- t(sapply(seq_len(nrow(newdata)), function(row) {
    grid <- forecast$fit[[row]] + forecast$std.err[[row]] * seq(-9, 9, length.out = 1500)
    heights <- c(forecast$dyf(grid, predict_index = row))
    approx((cumsum(heights) - heights / 2) / sum(heights), grid, c(0.05, 0.95), ties = "ordered")$y
  }))
  list(x = curve$x, y = curve$y, ends = ends)
}

# Fit every subset of the terms that has its lower-order terms.
every_fit <- function(formula, data, family, link, weighted, marginality = TRUE) {
  whole <- terms(as.formula(formula), data = data)
  labels <- attr(whole, "term.labels")
  has <- attr(whole, "factors") > 0
  inside <- crossprod(has) == matrix(colSums(has), ncol(has), ncol(has), byrow = TRUE)
  offsets <- sapply(attr(whole, "offset"), function(i) deparse(attr(whole, "variables")[[i + 1]]))
  models <- as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), length(labels))))
  models <- models[apply(models, 1, function(m) !marginality || !any(inside[m, !m])), , drop = FALSE]
  data$.w <- if (weighted) data$w else 1
  epsilon <- if (family == "gaussian") 1e-8 else 1e-14  # it is also the tolerance for aliasing
  fits <- apply(models, 1, simplify = FALSE, function(model) {
    right <- c(attr(whole, "intercept"), labels[model], unlist(offsets))
    suppressWarnings(glm(
      reformulate(right, whole[[2]]), do.call(family, list(link = link)), data,
      weights = .w, control = list(epsilon = epsilon, maxit = 200)
    ))
  })
  names <- unique(unlist(lapply(rev(fits), function(fit) names(coef(fit)))))
  by_column <- function(extract) {
    values <- t(sapply(fits, function(fit) unname(extract(fit)[names])))
    ifelse(is.na(values), 0, values)
  }
  list(
    models = models, names = names, deviance = sapply(fits, deviance),
    columns = sapply(fits, function(fit) fit$rank) - attr(whole, "intercept"),
    estimates = by_column(coef),
    inverse = by_column(function(fit) diag(summary(fit)$cov.unscaled)),
    fitted = sapply(fits, fitted)
  )
}

# Sparse regression by two R packages, at their defaults. Each returns the chosen columns of `x`
# as a logical vector. `family` is "gaussian" or "binomial".

lasso <- function(x, y, family, seed) {
  set.seed(seed)
  as.numeric(coef(glmnet::cv.glmnet(x, y, family = family), s = "lambda.1se"))[-1] != 0
}

stable_lasso <- function(x, y, family, seed, cutoff, pfer) {
  set.seed(seed)
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  fit <- stabs::stabsel(
    x, y, fitfun = stabs::glmnet.lasso, args.fitfun = list(family = family),
    cutoff = cutoff, PFER = pfer, papply = lapply, verbose = FALSE
  )
  seq_len(ncol(x)) %in% fit$selected
}

# A sampler called as an R user would, on a raw data frame.
plain <- function(name, x, y, x_test, options, seed) {
  sampler <- switch(name, wbart = BART::wbart, pbart = BART::pbart, dbarts = dbarts::bart)
  set.seed(seed)
  fit <- do.call(sampler, c(list(x, y, x_test), options))
  list(train = fit$yhat.train, test = fit$yhat.test, sigma = fit[["sigma"]], splits = sum(fit$varcount))
}

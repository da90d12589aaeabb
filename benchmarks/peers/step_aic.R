# MASS's stepAIC on glm.nb fits. `data` has the response `y`. Times are CPU seconds inside R.

# One replicate of the four default methods. Each search stops after at most `steps` moves.
one_replicate <- function(data, rows, steps) {
  train <- data[rows, ]
  names <- setdiff(names(data), "y")
  k <- log(length(rows))
  seconds <- system.time({
    full <- MASS::glm.nb(y ~ ., train)
    fits <- list(
      full, MASS::stepAIC(full, formula(full), trace = 0, steps = steps),
      MASS::stepAIC(full, formula(full), k = k, trace = 0, steps = steps),
      MASS::stepAIC(MASS::glm.nb(y ~ 1, train), formula(full),
        direction = "forward", k = k, trace = 0, steps = steps
      )
    )
    counted <- vapply(fits, function(fit) {
      p <- coef(summary(fit))[, 4]
      names %in% names(p)[p < 0.05]
    }, logical(length(names)))
  })[["user.self"]]
  list(seconds = seconds, pip = counted + 0)
}

# One stepwise search on all rows.
reproduce <- function(folder) {
  model <- read_model(folder)
  rows <- seq_len(nrow(model$frame))
  separated <- read_table(folder, "separated")$term
  fit <- select_and_test(model, rows, read_table(folder, "methods"), separated)
  slopes <- read_table(folder, "slopes")
  rbind(
    figures("criterion", paste("step", seq_along(fit$criteria) - 1), fit$criteria),
    figures("selected", model$labels, fit$selected),
    figures("coefficient", slopes$name, fit$coefficients[match(slopes$term, fit$owner)]),
    figures("p-value", model$labels, fit$p_values)
  )
}

# The R² of rpart's big tree on a raw frame: in sample, or on the rows that are `held`.
r2 <- function(data, columns, held = NULL) {
  train <- if (is.null(held)) data else data[!held, ]
  test <- if (is.null(held)) data else data[held, ]
  tree <- rpart::rpart(reformulate(columns, "y"), train, minsplit = 5, minbucket = 2, cp = 1e-6, xval = 0)
  1 - mean((predict(tree, test) - test$y)^2) / mean((data$y - mean(data$y))^2)
}

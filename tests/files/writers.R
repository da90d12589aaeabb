# Tables for test_from_r.py, saved by R's own writers, with the fits that R gives for them.

function(folder) {
  set.seed(1)
  n <- 40
  d <- data.frame(
    y = rnorm(n), x = round(rnorm(n) * 1000, 2), tiny = rnorm(n) * 1e-9, count = rpois(n, 30) * 1e4,
    site = sample(c("New York, NY", "5\" disk; big", "Z\u00fcrich", "a\\b"), n, TRUE),
    arm = factor(sample(c("none", "10 mg", "20 mg"), n, TRUE)), ill = runif(n) < 0.5,
    day = as.Date("2024-01-01") + sample(300, n)
  )
  d$x[3] <- d$ill[5] <- d$site[7] <- NA
  options <- expand.grid(
    sep = c(" ", "\t", ";", ",", "|"), dec = c(".", ","), na = c("NA", ""),
    row.names = c(TRUE, FALSE), stringsAsFactors = FALSE
  )
  options <- options[options$sep != options$dec, ]
  calls <- c(
    lapply(split(options, seq_len(nrow(options))), as.list),
    list(
      list(qmethod = "double"), list(col.names = NA, sep = "\t"), list(eol = "\r\n", dec = ","),
      list(quote = FALSE, sep = "\t"), list(quote = FALSE, sep = "|", dec = ","),
      list(row.names = paste("patient", seq_len(n)))
    )
  )
  for (i in seq_along(calls)) {
    do.call(write.table, c(list(d, file.path(folder, paste0(i, ".txt"))), calls[[i]]))
  }
  write.csv(d, file.path(folder, "one.csv"))
  write.csv2(d, file.path(folder, "two.csv"))
  write.csv(d, gzfile(file.path(folder, "three.csv.gz")), row.names = FALSE)
  saveRDS(d, file.path(folder, "a.rds"))
  saveRDS(d, file.path(folder, "b.rds"), ascii = TRUE, version = 2)
  save(d, n, file = file.path(folder, "c.RData"))
  save(d, file = file.path(folder, "d.rda"), compress = "xz")
  deviance(lm(y ~ ., d))
}

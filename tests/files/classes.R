# A table with every class of column, built without the packages that define some of them, and
# the coefficients that R gives to what each column stands for.

function(path) {
  set.seed(1)
  n <- 30
  x <- c(NA, sample(50, n - 1))
  g <- rep_len(c("b", "a", "c"), n)
  # An integer64 keeps its bits in a double. NA is the least integer.
  words <- rbind(ifelse(is.na(x), 0L, -x), ifelse(is.na(x), NA, -2L))
  big <- readBin(writeBin(c(words), raw(), endian = "little"), "double", n, endian = "little")
  labelled <- c("haven_labelled", "vctrs_vctr", "double")
  spss <- c("haven_labelled_spss", labelled)
  time <- as.POSIXct("2024-01-01", tz = "Europe/Oslo") + x * 86400

  d <- data.frame(y = rnorm(n))
  meant <- d
  add <- function(name, column, meaning = column) {
    d <<- structure(c(d, structure(list(column), names = name)), class = "data.frame",
                    row.names = c(NA, -n))
    meant[[name]] <<- meaning
  }
  add("integer", x)
  add("logical", x > 25)
  add("character", g)
  add("factor", factor(g, c("c", "unused", "a", "b")))
  add("with_na", addNA(factor(replace(g, 1:5, NA))))
  add("scaled", scale(x))
  add("as_is", I(x))
  add("series", ts(x))
  add("array", array(x))
  add("roman", as.roman(x), x)
  add("days", as.difftime(x, units = "days"))
  add("hms", structure(x * 60, units = "secs", class = c("hms", "difftime")), x * 60)
  add("itime", structure(x, class = "ITime"), x)
  add("posixct", time)
  add("posixlt", as.POSIXlt(time), time)
  add("date", as.Date("2024-01-01") + x, (19723 + x) * 86400)
  add("idate", structure(x, class = c("IDate", "Date")), x * 86400)
  add("integer64", structure(big, class = "integer64"), -x) # less 2^32
  add("labelled", structure(x %% 2, labels = c(no = 0, yes = 1), class = labelled), x %% 2)
  add("declared", structure(replace(x, 1, 99), na_values = 99, class = spss), x)
  add("range", structure(replace(x, 1, -8), na_range = c(-9, -1), class = spss), x)
  add("declared_text", structure(replace(g, 1, "?"), na_values = "?", class = spss),
      replace(g, 1, NA))
  fits <- lapply(meant[-1], function(column) unname(coef(lm(meant$y ~ column))))

  add("list", as.list(x), 0)
  add("complex", x + 1i, 0)
  add("raw", as.raw(seq_len(n)), 0)
  add("version", numeric_version(rep("1.10", n)), 0)
  add("matrix", cbind(low = x, high = x + 1), 0)
  add("nested", data.frame(u = x, v = g), 0)
  class(d) <- c("data.table", "tbl_df", "data.frame")
  saveRDS(d, path)
  fits
}

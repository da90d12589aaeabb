# The table in an .rds or .RData file, as plain vectors. Classes are read from their attributes
# and no method is called, so the packages that define them need not be installed.

read_r_table <- function(path, workspace, name, encoding) {
  objects <- if (workspace) load_workspace(path) else list(readRDS(path))
  if (!workspace && is_plain_list(objects[[1L]])) objects <- objects[[1L]]
  labels <- as_utf8(if (is.null(names(objects))) "" else names(objects), encoding)
  labels <- ifelse(nzchar(rep_len(labels, length(objects))), labels, seq_along(objects))
  frames <- vapply(objects, has_class, NA, "data.frame")
  tables <- frames | vapply(objects, function(x) is.atomic(x) && is.matrix(x), NA)
  chosen <- which(if (!is.null(name)) tables & labels == name else if (any(frames)) frames else tables)
  if (length(chosen) != 1L) return(list(tables = as.character(labels[tables])))

  table <- objects[[chosen]]
  if (!frames[[chosen]]) table <- as.data.frame(table)
  rows <- .row_names_info(table, 2L)
  row_names <- if (.row_names_info(table) > 0L) attr(table, "row.names")
  list(
    rows = rows,
    row_names = if (is.character(row_names)) as_utf8(row_names, encoding) else row_names,
    columns = describe_columns(unclass(table), NULL, rows, encoding)
  )
}

load_workspace <- function(path) {
  # Some people give a file from saveRDS() this extension.
  connection <- gzfile(path, "rb")
  on.exit(close(connection))
  if (!identical(readBin(connection, "raw", 2L), charToRaw("RD"))) return(list(readRDS(path)))
  objects <- new.env()
  load(path, objects)
  as.list(objects, sorted = TRUE)
}

has_class <- function(x, class) any(class %in% attr(x, "class"))

is_plain_list <- function(x) is.list(x) && is.null(attr(x, "class"))

# Unmarked text that is not UTF-8 is taken to be in `encoding`. Bytes that still make no
# character are written as R prints them, such as <fc>.
as_utf8 <- function(text, encoding) {
  foreign <- Encoding(text) != "latin1" & !validUTF8(text)
  lossy <- anyNA(iconv(text[foreign], encoding, "UTF-8"))
  text[foreign] <- iconv(text[foreign], encoding, "UTF-8", sub = "byte")
  Encoding(text[Encoding(text) == "bytes"]) <- "UTF-8"
  structure(enc2utf8(text), lossy = if (lossy) TRUE)
}

describe_columns <- function(columns, prefix, rows, encoding) {
  labels <- names(columns)
  if (is.null(labels)) labels <- character(length(columns))
  unnamed <- is.na(labels) | !nzchar(labels)
  labels[unnamed] <- paste0(if (is.null(prefix)) "V", which(unnamed))
  described <- lapply(seq_along(columns), function(j) {
    name <- as_utf8(labels[[j]], encoding)
    parts <- describe_column(columns[[j]], paste0(prefix, name), rows, encoding)
    if (!is.null(attr(name, "lossy"))) parts <- lapply(parts, replace, "lossy", TRUE)
    parts
  })
  as.list(do.call(c, described))
}

# A list of descriptions: one for a vector, and one for each column of a matrix or data frame.
describe_column <- function(x, name, rows, encoding) {
  if (has_class(x, "data.frame")) {
    return(describe_columns(unclass(x), paste0(name, "."), rows, encoding))
  }
  if (has_class(x, "POSIXlt")) x <- as.POSIXct(x)
  if (has_class(x, "numeric_version")) x <- as.character(x)
  if (!is.atomic(x)) return(list(list(name = name, kind = "list")))

  facts <- attributes(x)
  attributes(x) <- NULL
  if (length(x) == rows) return(list(describe_vector(x, facts, name, encoding)))
  kept <- facts[setdiff(names(facts), c("dim", "dimnames", "names", "tsp"))]
  parts <- lapply(seq_len(length(x) %/% rows), function(j) {
    `attributes<-`(x[(j - 1) * rows + seq_len(rows)], kept)
  })
  if (length(facts[["dim"]]) == 2L) names(parts) <- facts[["dimnames"]][[2L]]
  describe_columns(parts, paste0(name, "."), rows, encoding)
}

describe_vector <- function(x, facts, name, encoding) {
  is <- function(class) class %in% facts[["class"]]
  # SPSS's declared missing values, as haven keeps them.
  range <- facts[["na_range"]]
  if (length(facts[["na_values"]])) x[x %in% facts[["na_values"]]] <- NA
  if (length(range) == 2L) x[which(x >= range[[1L]] & x <= range[[2L]])] <- NA

  column <- if (is("factor")) {
    # A level made by addNA() is a level like any other in R's models.
    levels <- as.character(facts[["levels"]])
    levels <- as_utf8(replace(levels, is.na(levels), "<NA>"), encoding)
    list(kind = if (is("ordered")) "ordered" else "factor", values = x, levels = levels)
  } else if (is("integer64") || is("nanotime")) {
    list(kind = "integer64", values = writeBin(x, raw()))
  } else if (is("Date")) {
    list(kind = "date", values = as.double(x))
  } else if (is("POSIXct")) {
    list(kind = "time", values = as.double(x), zone = c(facts[["tzone"]], "")[[1L]])
  } else if (is.character(x)) {
    list(kind = "character", values = as_utf8(x, encoding))
  } else {
    list(kind = typeof(x), values = if (is.raw(x)) as.integer(x) else x)
  }
  labels <- facts[["labels"]]
  if (is.atomic(labels) && !is.null(names(labels))) {
    codes <- as.vector(unclass(labels))
    column$codes <- if (is.character(codes)) as_utf8(codes, encoding) else codes
    column$labels <- as_utf8(names(labels), encoding)
  }
  lossy <- c(attr(column[["values"]], "lossy"), attr(column[["levels"]], "lossy"))
  c(column, list(name = name, lossy = any(lossy)))
}

# Any R value as a list of flat vectors, and back. wire.py describes the format.

LONG_TEXT <- 1000L

# R turns row numbers into names lazily, and serialises them as the numbers. Returns those numbers,
# or NULL. A range such as 2:5 is marked, since a selection of rows is never stored as one.
numbers_behind <- function(text) {
  if (!length(text) || !is.null(attributes(text)) || is.na(strtoi(text[[1L]], 10L))) return(NULL)
  start <- serialize(text[1L], NULL, xdr = FALSE)
  if (!length(grepRaw("deferred_string", start, fixed = TRUE))) return(NULL)
  bytes <- serialize(text, NULL, xdr = FALSE)
  is_range <- length(bytes) < 400L && length(grepRaw("compact_intseq", bytes, fixed = TRUE)) > 0L
  if (is_range) {
    ends <- strtoi(text[c(1L, length(text))], 10L)
    return(structure(ends[1L]:ends[2L], range = TRUE))
  }
  # The integers are followed by the `scipen` in force (12 bytes) and no attributes (4 bytes).
  first <- length(bytes) - 16 - 4 * length(text)
  if (first < 8) return(NULL)
  input <- rawConnection(bytes)
  on.exit(close(input))
  seek(input, first - 8)
  head <- readBin(input, "integer", 2L)
  if (head[1L] %% 256L == 13L && head[2L] == length(text)) readBin(input, "integer", length(text))
}

# With `holds`, whatever is not data also stays here, and the host gets a handle on it.
pack <- function(value, holds = FALSE) {
  layout <- list()
  text <- list()
  buffers <- list()

  add <- function(x, are_labels = FALSE) {
    type <- switch(typeof(x), logical = 1L, integer = 2L, double = 3L, complex = 4L, raw = 5L,
                   character = 6L, list = 7L, `NULL` = 8L, 9L)
    extras <- attributes(x)
    if (type == 9L || !is.null(extras)) {
      if (type == 9L || isS4(x) || inherits(x, "pyrbridge_reference")) {
        x <- stand_in(x, holds)
        type <- x$type
        extras <- x$attributes
        x <- x$data
      } else {
        # attributes() spells out automatic row names.
        if (!is.null(extras[["row.names"]])) extras[["row.names"]] <- .row_names_info(x, 0L)
        # data.table's pointer would tie a table to this process. It makes one anew when needed.
        extras[[".internal.selfref"]] <- NULL
        if (type > 5L && is.object(x)) x <- unclass(x)
      }
    }
    if (type == 6L) {
      if (are_labels && !is.null(numbers <- numbers_behind(x))) {
        type <- if (is.null(attributes(numbers))) 12L else 13L
        x <- numbers
      } else if (length(x) > LONG_TEXT && anyDuplicated(x[seq_len(LONG_TEXT)])) {
        distinct <- unique.default(x)
        buffers[[length(buffers) + 1L]] <<- match(x, distinct)
        type <- 11L
        x <- distinct
      }
    }
    size <- if (is.object(x)) length(unclass(x)) else length(x)
    layout[[length(layout) + 1L]] <<- c(type, size, length(extras))
    if (type == 6L || type == 11L) {
      text[[length(text) + 1L]] <<- x
    } else if (type == 7L || type == 14L) {
      for (i in seq_along(x)) add(x[[i]], are_labels)
    } else if (type != 8L) {
      buffers[[length(buffers) + 1L]] <<- x
    }
    if (length(extras)) {
      labels <- names(extras)
      text[[length(text) + 1L]] <<- labels
      for (i in seq_along(extras)) add(extras[[i]], labels[i] == "names" || labels[i] == "dimnames")
    }
  }

  add(value)
  text <- enc2utf8(as.character(unlist(text, use.names = FALSE)))
  c(list(as.double(unlist(layout)), writeBin(text, raw(), useBytes = TRUE), is.na(text)), buffers)
}

# The node for a value that is not plain data.
stand_in <- function(x, holds) {
  stays <- inherits(x, "pyrbridge_reference")
  if (stays) x <- x[[1L]]
  if (!stays && isS4(x) && inherits(x, "sparseMatrix")) {
    general <- methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix")
    if (!methods::.hasSlot(general, "x")) general <- methods::as(general, "lMatrix")
    slots <- list(general@x, general@i, general@p, general@Dim, general@Dimnames)
    other <- if (!identical(class(x), class(general))) list(as = class(x)[[1L]])
    return(list(type = 14L, data = slots, attributes = other))
  }
  text <- if (stays) "" else if (isS4(x)) "<S4 object>" else deparse(x, nlines = 4L)
  about <- list(class = as.vector(class(x)), text = text)
  copy <- if (!holds) serialize(list(x, NULL), NULL) else if (!stays) copy_of(x)
  if (is.null(copy)) return(list(type = 10L, data = hold(x, current$large || is_large(x)), attributes = about))
  list(type = 9L, data = copy, attributes = c(about, id = if (holds) hold(x)))
}

sparse_matrix <- function(slots, attributes) {
  class <- methods::getClass(if (is.logical(slots[[1L]])) "lgCMatrix" else "dgCMatrix",
                             where = loadNamespace("Matrix"))
  x <- methods::new(class, x = slots[[1L]], i = slots[[2L]], p = slots[[3L]], Dim = slots[[4L]],
                    Dimnames = slots[[5L]])
  kind <- attributes$as
  if (is.null(kind)) return(x)
  # Matrix spells a class as the type of its values, its structure and its storage.
  steps <- switch(substr(kind, 2L, 3L), di = "diagonalMatrix", c(
    c(n = "nMatrix", s = "symmetricMatrix")[substr(kind, 1L, 1L)[startsWith(kind, "n")]],
    c(s = "symmetricMatrix", t = "triangularMatrix")[substr(kind, 2L, 2L)],
    c(T = "TsparseMatrix", R = "RsparseMatrix")[substr(kind, 3L, 3L)]
  ))
  Reduce(methods::as, steps[!is.na(steps)], x)
}

unpack <- function(buffers) {
  layout <- buffers[[1L]]
  missing <- buffers[[3L]]
  text <- readBin(buffers[[2L]], "character", length(missing))
  Encoding(text) <- "UTF-8"
  text[missing] <- NA
  if (anyNA(layout) || length(layout) %% 3 != 0) stop("the message is damaged")
  layout_used <- 0
  text_used <- 0
  buffers_used <- 3L

  take_text <- function(n) {
    if (text_used + n > length(text)) stop("the message is damaged")
    text_used <<- text_used + n
    if (n == 0) character() else text[(text_used - n + 1):text_used]
  }
  take <- function() {
    type <- layout[[layout_used + 1]]
    size <- layout[[layout_used + 2]]
    extras <- layout[[layout_used + 3]]
    layout_used <<- layout_used + 3
    if (type < 1 || type > 14) stop("the message is damaged")
    if (type == 8) return(NULL)
    if (type == 6) {
      x <- take_text(size)
    } else if (type == 7 || type == 14) {
      if (size > length(layout)) stop("the message is damaged")
      x <- vector("list", size)
      for (i in seq_len(size)) x[i] <- list(take())
    } else {
      buffers_used <<- buffers_used + 1L
      x <- buffers[[buffers_used]]
      if (type == 11) x <- take_text(size)[x] else if (type >= 12) x <- as.character(x)
    }
    if (extras > 0) {
      labels <- take_text(extras)
      extras <- vector("list", extras)
      for (i in seq_along(extras)) extras[i] <- list(take())
      names(extras) <- labels
      if (type != 14) attributes(x) <- extras
    } else {
      extras <- NULL
    }
    if (type < 9) return(x)
    if (type == 9) return(from_copy(x))
    if (type == 10) return(open_entry(utils::gethash(held, x)))
    if (type == 14) sparse_matrix(x, extras) else x
  }

  take()
}

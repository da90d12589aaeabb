# Any R value as a list of flat vectors, and back. wire.py describes the format.

wire_types <- c("logical", "integer", "double", "complex", "raw",
                "character", "list", "NULL", "opaque")

pack <- function(value) {
  layout <- list()
  text <- list()
  buffers <- list()

  add <- function(x) {
    type <- match(typeof(x), wire_types)
    if (is.na(type) || isS4(x)) {
      type <- 9L
      extras <- list(class = as.vector(class(x)), text = deparse(x, nlines = 4L))
      x <- serialize(x, NULL)
    } else {
      extras <- attributes(x)
      # attributes() spells out automatic row names.
      if (!is.null(extras[["row.names"]])) extras[["row.names"]] <- .row_names_info(x, 0L)
      if (is.object(x)) x <- unclass(x)
    }
    layout[[length(layout) + 1L]] <<- c(type, length(x), length(extras))
    if (type == 6L) {
      text[[length(text) + 1L]] <<- x
    } else if (type == 7L) {
      for (i in seq_along(x)) add(x[[i]])
    } else if (type != 8L) {
      buffers[[length(buffers) + 1L]] <<- x
    }
    if (length(extras)) {
      text[[length(text) + 1L]] <<- names(extras)
      for (i in seq_along(extras)) add(extras[[i]])
    }
  }

  add(value)
  text <- enc2utf8(as.character(unlist(text, use.names = FALSE)))
  c(list(as.double(unlist(layout)), writeBin(text, raw(), useBytes = TRUE), is.na(text)), buffers)
}

unpack <- function(buffers) {
  layout <- buffers[[1L]]
  text <- readBin(buffers[[2L]], "character", length(buffers[[3L]]))
  Encoding(text) <- "UTF-8"
  text[buffers[[3L]]] <- NA
  layout_used <- 0
  text_used <- 0
  buffers_used <- 3L

  take_text <- function(n) {
    if (text_used + n > length(text)) stop("the message is damaged")
    text_used <<- text_used + n
    text[text_used - n + seq_len(n)]
  }
  take <- function(...) {
    node <- layout[layout_used + 1:3]
    layout_used <<- layout_used + 3
    if (anyNA(node) || !node[1L] %in% 1:9) stop("the message is damaged")
    if (node[1L] == 6) {
      x <- take_text(node[2L])
    } else if (node[1L] == 7) {
      if (node[2L] > length(layout)) stop("the message is damaged")
      x <- lapply(seq_len(node[2L]), take)
    } else if (node[1L] == 8) {
      x <- NULL
    } else {
      buffers_used <<- buffers_used + 1L
      x <- buffers[[buffers_used]]
    }
    if (node[3L] > 0) {
      labels <- take_text(node[3L])
      attributes(x) <- structure(lapply(labels, take), names = labels)
    }
    if (node[1L] == 9) unserialize(x) else x
  }

  take()
}

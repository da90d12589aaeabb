# Functions that the tests of the bridge call.

echo <- function(x) x
evaluate <- function(code) eval(parse(text = code), globalenv())
pid <- function() Sys.getpid()

chatter <- function() {
  print("printed")
  message("said")
  system("echo from a child")
  plot(1:3)
  1
}

steps <- function() {
  report_progress(0.25)
  report_progress(1)
}

# Busy inside one C call, where R looks for no interrupt. `started` gets the process id first.
busy <- function(started) {
  writeLines(format(Sys.getpid()), paste0(started, ".part"))
  file.rename(paste0(started, ".part"), started)
  x <- matrix(stats::runif(5000 * 5000), 5000)
  repeat x %*% x
}

die <- function(signal) {
  cat("my last words\n")
  tools::pskill(Sys.getpid(), signal)
  Sys.sleep(10)
}

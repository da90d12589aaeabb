# Training rows as an R user would draw them.

sample_rows <- function(seed, n, size, replicates) {
  set.seed(seed)
  lapply(seq_len(replicates), function(i) sample(n, size))
}

# R's version, and that of each loaded package that does not come with R.
loaded_versions <- function() {
  about <- lapply(sort(loadedNamespaces()), utils::packageDescription)
  added <- Filter(function(package) !identical(package$Priority, "base"), about)
  c(
    R = format(getRversion()),
    stats::setNames(vapply(added, `[[`, "", "Version"), vapply(added, `[[`, "", "Package"))
  )
}

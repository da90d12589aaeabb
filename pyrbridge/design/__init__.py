"""A formula and a table become one checked `Design`.

It joins a `Recipe`, which computes the columns on any rows, to the data of some rows. The recipe's
`TermStructure` says which columns each model of those terms has.
"""

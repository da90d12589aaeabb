"""The stepwise search and the final fits, natively or in R."""

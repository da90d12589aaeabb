"""R's BART samplers: the packages BART and dbarts."""

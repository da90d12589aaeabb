import pytest

import pyrbridge as pr


@pytest.fixture(scope="session")
def mixed():
    """R's airquality, with a column of each kind. `band` and `month` have unused levels."""
    return pr.r.run("""local({
        d <- airquality
        d$band <- cut(d$Wind, c(0, 8, 10, 10.1, 13, 30), ordered_result = TRUE)
        d$windy <- d$Wind > 10
        d$hot <- factor(d$Temp > 80, c(TRUE, FALSE), c("yes", "no"))
        d$text <- c("low", "mid", "high")[findInterval(d$Temp + d$Day, c(0, 85, 100))]
        d$date <- as.Date(sprintf("1973-%d-%d", d$Month, d$Day))
        d$month <- factor(d$Month, c(4, 9:5, 10))
        d$third <- C(factor(d$Day %% 3), contr.sum)
        d
    })""")

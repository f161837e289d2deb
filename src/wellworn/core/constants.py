"""The tuned numbers behind the default's exploring and trust. None has a unit, and none is for one family."""

# Exploring: an estimate may be off by its standard error, and a pair may have an outcome not seen yet.
CONFIDENCE = 1.0  # standard errors of optimism, and of caution in the final plan. With fewer, luck decides
UNSEEN = 0.3  # the weight of an unseen outcome after one try, which gives an unlucky start a second chance
RANDOM = 0.3  # the share of pairs with several outcomes, from which that weight holds in full
LONG_RUN = 300.0  # tries of the average pair, beyond which optimism grows fast enough to outlast any bad luck
CAUTION = 0.5  # standard errors taken off what only trusted sources have tried, as it will not be tested

# Trusting sources.
CHANGED = 0.1  # the chance, before it is tried, that a pair is like none of the sources'
MOST_COUNTS = 500.0  # that a source may have at one pair, so that real steps can outvote it
ERROR_QUANTILE = 0.75  # of the sources' errors, which sets their size: a few changed pairs say nothing of all
SHARED_ERROR = 0.4  # of an error's variance, expected at first of each kind of effect that pairs share
OWN_ERROR = 0.1  # the same, for what a pair shares with no other
ERROR_EVIDENCE = 4.0  # the effects that must be measured to count as much as those two expectations
LOYALTY = 2.5  # the log-likelihood ratio beyond which an action is taken for another of a source's
MISFIT = 0.1  # the doubt beyond which sources that miss most outcomes are dropped
DISAPPOINTMENT = 0.25  # of the promised lead over aimless steps. With less, the sources' payoffs are doubted
SEARCH = 0.05  # how far a disappointed learner then leans to a move that only the sources have tried

# Exploring as if there were no library.
EXPLORER_SHARE = 0.035  # of the steps: what scratch finds in n steps is found in about n / share
EXPLORER_WAIT = 12  # steps for each pair of a source, before it starts: a shorter run could not repay it

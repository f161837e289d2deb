"""Every tuned number behind the default's exploring and trust. None has a unit, and none suits one family."""

# Exploring: an estimate may be off by its standard error, and a pair may have an outcome not seen yet.
CONFIDENCE = 1.0  # standard errors of optimism. With fewer, bad luck can rule out the best action
UNSEEN = 0.01  # tries' worth of an unseen outcome, which gives an unlucky first try a second chance
REACH = 1.0  # spans of the known values by which the unknown may beat them, so a near prize ends no search
CAUTION = 0.5  # standard errors taken off for the final policy, which must not rest on a few lucky tries

# Trusting sources.
CHANGED = 0.1  # the chance, before it is tried, that a pair is like none of the sources'
MOST_COUNTS = 30.0  # that a source may have at one pair, so that real steps can outvote it
ERROR_QUANTILE = 0.75  # of the sources' errors, which sets their size: a few changed pairs say nothing of all
LOYALTY = 2.5  # the log-likelihood ratio beyond which an action is taken for another of a source's
DISAPPOINTMENT = 0.25  # of the promised lead over aimless steps. With less, the sources' payoffs are doubted
SEARCH = 0.05  # how far a disappointed learner then leans to a move that only the sources have tried
EXPLORER_SHARE = 0.035  # of the steps: what scratch finds in n steps is found in n / share, at that cost

"""Policy abstraction by learning vector quantisation, as published."""

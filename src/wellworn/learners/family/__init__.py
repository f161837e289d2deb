"""One model of a family of tasks with real-valued states, and the neural learner that draws on it."""

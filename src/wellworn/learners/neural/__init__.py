"""A learner on small networks: an actor-critic for real actions, and double Q-learning for finite ones."""

"""Options as the ILPSS paper has them: they start and end by their kernels, and learn only at their ends."""

from wellworn.kernels.structs import method
from wellworn.learners.linear.learner import LinearLearner
from wellworn.learners.sweeping.learner import Sweeping
from wellworn.learners.temporal import QLearning, Sarsa
from wellworn.rng import uniform


class Smdp(LinearLearner):
    """SMDP learning (Sutton, Precup and Singh, 1999): one update spans all the steps of a choice."""

    reward_sum: float  # discounted, since the choice began
    discount: float

    @method
    def learn(self) -> None:
        if self.choice_steps == 0:
            self.reward_sum, self.discount = 0.0, 1.0
        self.reward_sum += self.discount * self.step.reward
        self.discount *= self.discount_ahead()
        if not self.may_go_on():
            self.settle_on(self.update(self.reward_sum, self.discount, False))

    @method
    def pupil_count(self) -> int:
        return 1

    @method
    def pupil(self, index: int) -> int:
        return self.choice

    @method
    def admits(self, option: int) -> bool:
        """Its kernel is the chance that an option may start, or go on."""
        return bool(uniform(self.random) < self.offers.chances[self.place, option])

    @method
    def favours_options(self) -> bool:
        return False


class SmdpQLearning(Smdp, QLearning):
    pass


class SmdpSarsa(Smdp, Sarsa):
    pass


class SmdpSweeping(Smdp, Sweeping):
    models_options = True

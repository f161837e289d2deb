from .abstraction import abstract as abstract
from .agent import Agent as Agent
from .comparing import Comparison as Comparison
from .comparing import compare as compare
from .comparison.budget import BudgetSpent as BudgetSpent
from .comparison.own_learner import fine_tune as fine_tune
from .compiled import CompiledEnv as CompiledEnv
from .core.experience import Episode as Episode
from .core.protocols import Method as Method
from .core.protocols import Review as Review
from .core.protocols import Values as Values
from .core.run import Run as Run
from .errors import WellwornError as WellwornError
from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate as evaluate
from .exporting import export as export
from .learning import learn as learn
from .library import Library as Library
from .policies.abstract import AbstractPolicy as AbstractPolicy
from .skills.mixture import SharedMixture as SharedMixture
from .tasks.toy_text import compile_table as compile_table
from .wrapper import SkillWrapper as SkillWrapper

__version__: str

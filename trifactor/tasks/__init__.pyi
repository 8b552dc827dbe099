from .bandit import Bandit as Bandit
from .target_search import TargetSearch as TargetSearch

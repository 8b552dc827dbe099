from .bandit import Bandit as Bandit
from .sequence import ObservationSequence as ObservationSequence
from .target_search import TargetSearch as TargetSearch
from .volatile import VolatileCategorical as VolatileCategorical
from .volatile import VolatileGaussian as VolatileGaussian
from .volatile import VolatileTransitions as VolatileTransitions

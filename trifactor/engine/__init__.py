"""Steps a Brian2 network one period at a time, compiled. It knows nothing of tasks or learning."""

from .errors import UnsupportedFeature
from .passes import PASSES
from .stepper import Stepper

__all__ = ["PASSES", "Stepper", "UnsupportedFeature"]

from .circuits.agent import RateCircuit as RateCircuit
from .circuits.agent import SpikingCircuit as SpikingCircuit

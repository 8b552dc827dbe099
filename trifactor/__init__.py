"""Dopamine and noradrenaline as third factors, from behavioural task to circuit to recorded cell."""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, which keeps start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

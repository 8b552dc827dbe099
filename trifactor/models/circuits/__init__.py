"""Brian2 circuits, and the parts that they are made of. docs/own-circuit.md shows how to reuse the parts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

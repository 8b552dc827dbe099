"""The simulators that the engine is measured against, and the means to race them."""

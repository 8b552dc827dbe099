"""Takes pynapple's objects by what they offer, so that pynapple need not be installed."""

from typing import Any

import numpy as np
import pandas as pd


def as_table(source: Any) -> Any:
    """An IntervalSet, Ts, Tsd or TsdFrame as a data frame. Anything else is returned as it is."""
    if not type(source).__module__.startswith("pynapple"):
        return source
    if hasattr(source, "as_series"):
        signal = {"signal": source.values} if hasattr(source, "values") else {}
        return pd.DataFrame({"time": source.t, **signal})
    if hasattr(source, "as_dataframe"):
        table = source.as_dataframe()
        return table.rename_axis("time") if hasattr(source, "t") else table
    return source


def observed_intervals(spikes: Any) -> dict[Any, np.ndarray]:
    """A TsGroup's time support, for each of its units."""
    if not hasattr(spikes, "time_support") or not hasattr(spikes, "keys"):
        return {}
    return dict.fromkeys(spikes.keys(), np.asarray(spikes.time_support.values))

"""Takes the trials, the units and the time series out of an NWB file."""

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from trifactor.analysis.io.tables import MAX_FILE_BYTES, listing
from trifactor.core.errors import InputError, require_known


def import_pynwb() -> ModuleType:
    try:
        import pynwb
    except ImportError as error:
        raise InputError('pynwb is not installed; install trifactor with its "nwb" extra.') from error
    return pynwb


def read_nwb(
    path: Path, wanted: str | Sequence[str] | None
) -> tuple[pd.DataFrame, dict[str, Any], dict[Any, np.ndarray], list[str]]:
    """The trials, the other arguments of `read_recording`, when each unit was observed, and notes.

    Without `wanted` time series it reads the units, or if there are none, every time series.
    """
    pynwb = import_pynwb()
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    try:
        with pynwb.NWBHDF5IO(path, "r") as stream:
            file = stream.read()
            if file.trials is None:
                raise InputError(f"{path} has no table of trials.")
            trials, skipped = _plain_columns(file.trials)
            notes = [f"Trial columns that hold lists were not read: {listing(skipped)}."] if skipped else []
            if "trial" not in trials:
                trials["trial"] = file.trials.id[:]
            if wanted is None and file.units is not None and "spike_times" in file.units.colnames:
                return trials, *_units(file.units, path), notes
            series = _time_series(file, pynwb.TimeSeries)
            names = list(series) if wanted is None else [wanted] if isinstance(wanted, str) else wanted
            for name in names:
                require_known("time series", name, series)
            return trials, {"traces": [_channels(name, series[name]) for name in names]}, {}, notes
    except (OSError, KeyError, TypeError) as error:
        raise InputError(f"{path} is cut short, damaged or not an NWB file ({error}).") from error


def _plain_columns(table: Any) -> tuple[pd.DataFrame, list[str]]:
    """The columns that hold one number or text in each row, and the names of the rest."""
    columns = {}
    for name in table.colnames:
        column = table[name]
        if column.name == name and type(column).__name__ == "VectorData" and len(column.data.shape) == 1:
            values = np.asarray(column.data[:])
            if values.dtype.kind in "biuf" or all(isinstance(each, str | bytes) for each in values):
                columns[name] = [
                    each.decode() if isinstance(each, bytes) else each for each in values.tolist()
                ]
    return pd.DataFrame(columns, index=range(len(table))), [
        each for each in table.colnames if each not in columns
    ]


def _units(table: Any, path: Path) -> tuple[dict[str, Any], dict[Any, np.ndarray]]:
    units, _ = _plain_columns(table)
    units = units.rename(columns={name: f"nwb_{name}" for name in ("unit", "session")})
    units.insert(0, "unit", units.pop("unit_name") if "unit_name" in units else table.id[:])
    if units["unit"].duplicated().any():
        raise InputError(
            f"{path} has several units named {listing(units['unit'][units['unit'].duplicated()])}."
        )

    def ragged(name: str) -> dict[Any, np.ndarray]:
        parts = np.split(table[name].target.data[:], table[name].data[:].astype(np.int64))[:-1]
        return dict(zip(units["unit"].tolist(), parts, strict=True))

    observed = ragged("obs_intervals") if "obs_intervals" in table.colnames else {}
    observed = {unit: each[each[:, 0].argsort()] for unit, each in observed.items()}
    return {"spikes": ragged("spike_times"), "units": units}, observed


def _time_series(file: Any, kind: type) -> dict[str, Any]:
    """By name; or by "container/name" where names repeat."""
    found = [each for each in file.objects.values() if isinstance(each, kind)]
    found = [each for each in found if hasattr(each.data, "dtype") and each.data.dtype.kind in "biuf"]  # type: ignore[attr-defined]
    return _named([each for each in found if len(each.data.shape) <= 2])  # type: ignore[attr-defined]


def _named(series: list[Any]) -> dict[str, Any]:
    names = [each.name for each in series]
    named = {
        each.name if names.count(each.name) == 1 else f"{each.parent.name}/{each.name}": each
        for each in series
    }
    return dict(sorted(named.items()))


def _channels(name: str, series: Any) -> pd.DataFrame:
    if 8 * series.data.size > MAX_FILE_BYTES:
        raise InputError(
            f'The time series "{name}" is over the limit of {MAX_FILE_BYTES / 1e9:g} GB; choose others.'
        )
    values = series.get_data_in_units()
    names = [name] if values.ndim == 1 else [f"{name}_{number}" for number in range(values.shape[1])]
    return pd.DataFrame(values, columns=names).assign(time=series.get_timestamps()[:])

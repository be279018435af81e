"""The rules of `scalars` over numpy's and pandas' arrays, at the speed of a few passes."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .scalars import FINEST_SCALE, MAX_PLACES, MAX_UNITS, NOISE, SCALES, half_away, settled

Floats = np.ndarray[Any, np.dtype[np.float64]]

# A block's temporaries stay in the processor's cache.
_BLOCK = 16_384
_PLACES_TRIED = (2, 4, 6, 8)
_SCALE_BY_EXPONENT = np.array([SCALES.get(biased - 1022, FINEST_SCALE) for biased in range(2048)])


def holds_floats(value: Any) -> bool:
    return any(_is_double(dtype) for dtype in _dtypes(value))


def settle(result: Any, size: Any = None) -> Any:
    """`size` has the shape of `result`, and is the result's own where nothing can cancel."""
    if isinstance(result, float):
        return settled(result, abs(result if size is None else size))

    def settle_column(values: Floats, at: int | None) -> Floats:
        sizes = values if size is None else _floats(size if at is None else size.iloc[:, at])
        return _by_blocks(_settle_block, values, sizes)

    return _each_column(result, settle_column)


def settle_total(result: Any, terms: Any) -> Any:
    """Sums and differences of `terms`, which can have no more decimal places than those have."""

    def to_places(values: Floats, at: int | None) -> Floats:
        source = terms if at is None else _column_named(result.columns[at], terms)
        places = None if source is None else _decimal_places(source)
        if places is None:
            return _by_blocks(_settle_block, values, values)
        return _by_blocks(lambda block: _round_block(block, places) + 0.0, values)

    if isinstance(result, float):
        return type(result)(to_places(np.array([result]), None)[0])
    return _each_column(result, to_places)


def settle_division(result: Any, quotient: Any, size: Any | None) -> Any:
    """`scalars.settled_division` for arrays. Only a remainder has a `size`."""
    is_whole = (quotient % 1 == 0) & (quotient != 0) & (abs(quotient) < MAX_UNITS)
    whole, others = (quotient, result) if size is None else (0.0, settle(result, size))
    if type(result) is np.ndarray:
        return np.where(is_whole, whole, others)
    return others.mask(is_whole.fillna(False), whole)


def _column_named(label: Any, terms: Any) -> Any:
    """None for a column of a result that was not added up, such as the key of its groups."""
    if _is_frame(terms):
        return terms.get(label)
    return terms if label == getattr(terms, "name", None) else None


def _decimal_places(value: Any) -> int | None:
    """A number of places that holds every one of the numbers, if a small one does."""
    columns = [column for _, column in value.items()] if _is_frame(value) else [value]
    if not _is_frame(value) and value.dtype.kind not in "fiub":
        return None
    floats = [_floats(column).ravel() for column in columns if column.dtype.kind == "f"]
    blocks = [block for values in floats for block in _blocks(values)]
    return next((n for n in _PLACES_TRIED if all(_fits(block, n) for block in blocks)), None)


def round_array(value: Any, usual: Any, decimals: Any) -> Any:
    """`value` with halves away from zero. `usual` is its library's result, for other types."""
    if _is_frame(value):
        for at, (name, column) in enumerate(value.items()):
            places = decimals.get(name) if hasattr(decimals, "get") else decimals
            if places is not None:
                usual.isetitem(at, round_array(column, usual.iloc[:, at], places))
        return usual
    if isinstance(value, np.generic):
        return half_away(value, decimals) if isinstance(value, float | np.integer) else usual
    if value.dtype.kind == "i" and decimals < 0:
        return (abs(value) + 10**-decimals // 2) // 10**-decimals * 10**-decimals * np.sign(value)
    if not _is_double(value.dtype) or abs(decimals) > MAX_PLACES:
        return usual
    return _like(usual, _by_blocks(lambda block: _round_block(block, decimals), _floats(value)))


def _settle_block(values: Floats, sizes: Floats) -> Floats:
    sizes = np.abs(sizes)
    scale = _SCALE_BY_EXPONENT.take(sizes.view(np.int64) >> 52)
    nearest = np.rint(values * scale) / scale + 0.0
    is_noise = (np.abs(nearest - values) <= NOISE * sizes) & (sizes < MAX_UNITS)
    return np.where(is_noise, nearest, values)


def _round_block(values: Floats, places: int) -> Floats:
    units = np.abs(values) * 10.0**places
    whole = np.floor(units + 0.5 + 2 * NOISE * units * (units < MAX_UNITS))
    size = whole / 10.0**places if places > 0 else whole * 10.0**-places
    return np.where(units < 2**52, np.copysign(size, values), values)


def _fits(values: Floats, places: int) -> bool:
    with np.errstate(all="ignore"):
        units = values * 10.0**places
        return not (np.abs(units - np.rint(units)) > NOISE * np.abs(units)).any()


def _blocks(values: Floats) -> Iterator[Floats]:
    return (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))


def _by_blocks(change: Callable[..., Floats], *arrays: Floats) -> Floats:
    changed = np.empty(arrays[0].size)
    inputs = (_blocks(array.ravel()) for array in arrays)
    with np.errstate(all="ignore"):
        for block, *parts in zip(_blocks(changed), *inputs, strict=True):
            block[:] = change(*parts)
    return changed.reshape(arrays[0].shape)


def _each_column(result: Any, change: Callable[[Floats, int | None], Floats]) -> Any:
    """A new result with its floats changed. `change` is told which column of a frame it has."""
    if not holds_floats(result):
        return result
    if not _is_frame(result):
        return _like(result, change(_floats(result), None))
    for at, (_, column) in enumerate(result.items()):
        if _is_double(column.dtype):
            result.isetitem(at, _like(column, change(_floats(column), at)))
    return result


def _like(model: Any, values: Floats) -> Any:
    if type(model) is np.ndarray:
        return values
    series = type(model)(values, model.index, model.dtype, model.name, copy=False)
    return series.__finalize__(model)


def _floats(column: Any) -> Floats:
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column, float)
    values: Floats = column.to_numpy(float, na_value=np.nan)
    return values


def _is_double(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and getattr(dtype, "itemsize", None) == 8)


def _is_frame(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _dtypes(value: Any) -> list[Any]:
    if _is_frame(value):
        return list(value.dtypes)
    is_series = "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series)
    return [value.dtype] if is_series or type(value) is np.ndarray else []

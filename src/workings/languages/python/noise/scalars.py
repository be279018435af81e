"""Telling a number from its noise, and rounding it. Monty runs this source, so it is simple."""

import math
import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

NOISE = 2.0**-50
"""What a few operations are off by, as a share of their operands' size."""
# Past this many units, a float's noise can no longer be told from its digits.
MAX_UNITS = 1e13
# The largest power of ten that a float holds exactly.
MAX_PLACES = 22
PLACES = (2, 4, 6, 10, 14)

largest = [0.0]
"""The largest term that the program has cancelled, which bounds the noise that can be left."""
residues: set[float] = set()
"""Multiples of noise, such as `(0.1 + 0.2 - 0.3) / 3`, which look like any small number."""
genuine: set[float] = set()
"""Small numbers such as `0.5 ** 30`, which were seen being made and only look like noise."""
keys: dict[Any, Any] = {}
"""The floats that have been keys, each under its value to a few places."""

_FIXED_POINT = re.compile(r".*?(?:\.(\d+))?([fF%])")
_CONVERSION = re.compile(r"%(?:\(([^)]*)\))?[-+ #0]*\d*(?:\.(\d+))?(.)")
_FIELD = re.compile(r"\{(\w*)((?:[^{}]|\{\w*\})*)\}")


def forget() -> None:
    """What one program's arithmetic has shown, before another runs in its process."""
    largest[0] = 0.0
    residues.clear()
    genuine.clear()
    keys.clear()


def nearest(number: Any, places: int) -> tuple[Any, Any]:
    """The nearest decimal of so many places, and whether the number is that but for noise."""
    # With a longer reach, a true 9/128 would be taken for 0.07.
    scale, size, reach = 10.0**places, abs(number), min(NOISE * largest[0], 2e-5)
    decimal = _whole(number * scale) / scale
    gap = abs(decimal - number)
    is_near = (gap <= (0.05 if places == 2 else 0.002) / scale) & (size * scale < 100 * MAX_UNITS)
    # What a cancellation leaves is as coarse as its operands were, so its last bits are zeros.
    is_coarse = size - gap * 2.0**46 + gap * 2.0**46 == size
    # Once scaled or added to, it shows only as a run of zeros or nines with stray digits after it.
    full = 1e13 / 1000.0 ** (0 + (size >= 10) + (size >= 1e4))
    is_run = (gap <= 1e-6 / scale) & (_whole(size * full) / full != size)
    # Probabilities and correlations really do come that close to 0 and 1.
    is_run = is_run & (decimal != 0) & ((abs(decimal) != 1) | (size > 1))
    has_cancelled = (is_coarse & (gap <= reach)) | (is_run & (gap <= 16 * reach))
    return decimal, is_near & ((gap <= 8 * NOISE * size) | has_cancelled)


def is_nothing(number: Any) -> Any:
    """Whether a number is what several cancellations left of zero."""
    return (abs(number) <= min(NOISE * largest[0], 1e-7)) & _ends_in_zeros(number, 16)


def _whole(number: Any) -> Any:
    """The nearest whole number, by arithmetic that floats and arrays share."""
    return number + 1.5 * 2**52 - 1.5 * 2**52


def _ends_in_zeros(number: Any, bits: int) -> Any:
    """Whether a float's last bits are zeros, by Veltkamp's splitting."""
    spread = number * (2.0**bits + 1)
    return spread - (spread - number) == number


def meant(value: Any) -> Any:
    """The short decimal that a float is but for noise, if there is one. Also within containers."""
    if type(value) in (list, tuple):
        return type(value)([meant(item) for item in value])
    if type(value) is dict:
        keys = [meant(key) for key in value]
        items = [meant(item) for item in value.values()]
        return dict(zip(keys if len(set(keys)) == len(keys) else value, items))  # noqa: B905
    # A float of the run over fractions knows its true value.
    if not isinstance(value, float) or hasattr(value, "ratio") or not abs(value) < MAX_UNITS:
        return value
    if (number := float(value)) in residues or number in genuine:
        return type(value)(0) if number in residues else value
    for places in PLACES:
        decimal, is_meant = nearest(number, places)
        if is_meant:
            return type(value)(decimal)
    return type(value)(0) if is_nothing(number) else value


def compared(relation: Any, left: Any, right: Any) -> Any:
    """Two numbers that differ only by noise are equal. Any others compare as they are."""
    if type(left) in (list, tuple, dict) and type(right) is type(left) and len(left) == len(right):
        return relation(meant(left), meant(right))
    are_numbers = isinstance(left, (float, int)) and isinstance(right, (float, int))
    if are_numbers and abs(left) < MAX_UNITS and left - 1e-3 < right < left + 1e-3:
        is_same = abs(left - right) <= 8 * NOISE * abs(left) or meant(left) == meant(right)
        return relation(left, left if is_same else right)
    return relation(left, right)


def divided(operation: Any, left: Any, right: Any) -> Any:
    """`//` or `%`. Noise would decide it where the division is whole, as in 0.3 // 0.1."""
    if isinstance(left, str) and operation(1, 1) == 0:
        return interpolated(left, right)
    result = operation(left, right)
    if not isinstance(result, float):
        return result
    quotient = meant(meant(left) / meant(right))
    is_whole = quotient % 1 == 0 and abs(quotient) < MAX_UNITS and abs(right) < math.inf
    return type(result)(operation(quotient, 1)) if is_whole else result


def noted(result: Any, terms: Any, is_sum: bool) -> Any:
    """Learn from one operation how much noise there can be. Sums of halves and wholes have none."""
    for term in terms if isinstance(result, float) else ():
        size = abs(float(term)) if isinstance(term, float) and math.isfinite(term) else 0.0
        if is_sum and size > max(largest[0], abs(result)) and not _ends_in_zeros(size, 12):
            largest[0] = size
        elif not is_sum and 0 < size < 1e-3 and abs(result) < 1e-3 and meant(size) == 0:
            residues.add(result)
    if isinstance(result, float) and 0 < abs(result) < 1e-7:
        # Terms with no noise of their own leave only a little, unlike 1 - 0.999999999.
        own = [8 * NOISE * abs(one) if meant(one) == one else 1 for one in terms] if is_sum else []
        if abs(result) > sum(own):
            genuine.add(result)
    return result


def half_away(number: Any, ndigits: Any = None) -> Any:
    """`round`, with halves away from zero. A float within noise of a half is that half."""
    # A loop spends its time on numbers that are far from a half.
    if type(number) is float and ndigits == 2 and not 0.4 < number * 100 % 1 < 0.6:
        return round(number, 2) + 0.0
    number = meant(number)
    usual = round(number, ndigits)
    places = int(ndigits or 0)
    if isinstance(number, Decimal):
        rounded = number.quantize(Decimal(f"1e{-places}"), rounding=ROUND_HALF_UP)
        return int(rounded) if ndigits is None else rounded
    if isinstance(number, float) and not hasattr(number, "ratio"):
        if abs(places) > MAX_PLACES or not abs(number) * 10.0**places < 2**52:
            return usual
        units = abs(number) * 10.0**places
        whole = math.floor(units + 0.5 + (NOISE * units if units < MAX_UNITS else 0))
        size = whole / 10**places if places > 0 else whole * 10**-places
        return type(usual)(math.copysign(size, number))
    if isinstance(number, int) or hasattr(number, "denominator"):
        # Where the usual rule took a half towards zero, the answer is as far on the other side.
        gap = number - usual
        is_half = 2 * abs(gap) * 10 ** max(places, 0) == 10 ** max(-places, 0)
        if is_half and abs(usual) < abs(number):
            return type(usual)(number + gap)
    return usual


def formatted(value: Any, spec: str = "") -> str:
    """`format`, with halves away from zero."""
    return format(_for_spec(value, spec), spec)


def _for_spec(value: Any, spec: str) -> Any:
    if isinstance(value, float) and (fixed := _FIXED_POINT.fullmatch(spec)):
        return half_away(value, int(fixed[1] or 6) + (2 if fixed[2] == "%" else 0))
    return meant(value)


def interpolated(template: str, values: Any) -> Any:
    """`template % values`, with halves away from zero."""
    values = meant(values)
    if "*" in template:
        return template % values
    conversions = [found for found in _CONVERSION.findall(template) if found[2] != "%"]
    by_name = isinstance(values, dict) and "%(" in template
    in_order = values if isinstance(values, tuple) else (values,)
    parts: Any = dict(values) if by_name else dict(enumerate(in_order))
    for position, (name, places, style) in enumerate(conversions):
        key = name if by_name else position
        if style in "fF" and isinstance(parts.get(key), float):
            parts[key] = half_away(parts[key], int(places or 6))
    return template % (parts if by_name else tuple(parts.values()))


def among(item: Any, items: Any) -> bool:
    """`item in items`."""
    if (is_in := item in items) or not isinstance(item, float):
        return is_in
    is_short = isinstance(items, (list, tuple, set)) and len(items) <= 1000
    return meant(item) in (meant(list(items)) if is_short else items)


def count(items: Any, item: Any) -> Any:
    """`items.count(item)`."""
    if not (isinstance(item, float) and type(items) in (list, tuple) and abs(item) < MAX_UNITS):
        return items.count(item)
    near = [one for one in items if isinstance(one, (float, int)) and abs(one - item) < 1e-3]
    return len([one for one in near if one == item or compared(lambda a, b: a == b, one, item)])


def merged_keys(items: Any) -> list[Any]:
    """Each key that differs from an earlier one only by noise becomes that one."""
    firsts: dict[float, float] = {}
    return [firsts.setdefault(meant(one), one) if isinstance(one, float) else one for one in items]


def as_key(key: Any) -> Any:
    """A key, or a dict's keys, unchanged. One that differs from another only by noise is refused.

    Making the two one would hide it from every look-up that we do not see.
    """
    if type(key) is dict:
        for one in key:
            as_key(one)
    elif isinstance(key, (float, tuple)) and (rough := _roughly(key)) is not None:
        first = keys.setdefault(rough, key)
        if first != key and compared(lambda a, b: a == b, first, key):
            # The mended program may run in this same process.
            keys.clear()
            message = f"the keys {first} and {key} differ only by floating-point noise"
            raise ArithmeticError(f"{message}, so round each computed number that is a key")
    return key


def _roughly(key: Any) -> Any:
    """None for a key that holds no float."""
    if isinstance(key, float):
        return round(float(key), 6)
    if any(isinstance(part, float) for part in key):
        return tuple([_roughly(part) if isinstance(part, float) else str(part) for part in key])
    return None


def filled(template: str, /, *values: Any, **named: Any) -> str:
    """`str.format`, with halves away from zero."""
    values, position = meant(values), 0
    parts: Any = {**dict(enumerate(values)), **meant(named)}
    for name, rest in _FIELD.findall(template.replace("{{", "")):
        key = int(name or position) if name.isdigit() or not name else name
        position += 0 if name else 1 + rest.count("{}")
        # A value that is shown twice may be wanted to other places.
        if isinstance(parts.get(key), float) and (not name or template.count("{" + name) == 1):
            parts[key] = _for_spec(parts[key], rest)
    return template.format(*[parts.pop(at) for at in range(len(values))], **parts)

"""What files state of their sampling rate, and settling it from those statements and the user's."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

from dctn_ext.data.delimited import GROUPED_NUMBER, to_number

TOLERANCE = 1e-3
TIME_UNIT = r"[mnuµμ]?s(?:ecs?)?|(?:milli|micro|nano)?seconds?"
_UNITS_PER_SECOND = {"micro": 1e6, "m": 1e3, "u": 1e6, "µ": 1e6, "μ": 1e6, "n": 1e9, "s": 1.0}
# Read as milliseconds, steps that give these rates in seconds would give 1 MHz or more: beyond any accelerometer.
_SURELY_SECONDS = (999.0, 1e7)

_RATE_UNIT = r"[kM]?(?:Hz|Sa?/s|sps|samples(?:/| per )s(?:ec(?:ond)?)?)"
# A bare "rate" is left out: some sets store the shaft's speed under that name.
_RATE_NAME = r"f_?s|sr|srate|(?:sampl(?:e|ing)|scan|abtast)[ _-]?(?:rate|freq(?:uency|uenz)?)"
_STEP_NAME = r"dt|delta[ _]?[tx]|x axis step|(?:sampl(?:e|ing)|time)[ _-]?(?:interval|period|step)"
_UNIT = f"{_RATE_UNIT}|{TIME_UNIT}"
_NAME = rf"(?:(?P<rate>{_RATE_NAME})|{_STEP_NAME})(?:[ _]*[(\[]?(?P<unit>{_UNIT})[)\]]?)?"
_NUMBER = r"(?:\d{1,3}(?:[ '\u00a0\u202f]\d{3})+|\d+)(?:[.,]\d+)*(?:e[-+]?\d+)?"
_STATEMENT = re.compile(
    rf"(?<![^\W_]){_NAME}[\s:=]+(?P<number>{_NUMBER})\s*[(\[]?(?P<suffix>{_UNIT}|k)?(?![^\W_])", re.IGNORECASE
)


@dataclass(frozen=True)
class Rate:
    """A statement of the sampling rate.

    Attributes:
        source: Where it stands.
        readings: What it may mean, in Hz.
        doubt: How far off rounding may have put it, as a share.
        flaw: Why it can only check another statement, if it cannot give the rate itself.
    """

    source: str
    readings: tuple[float, ...]
    doubt: float = 0.0
    flaw: str = ""


def settle_rate(rates: Sequence[Rate]) -> float:
    """The rate in Hz. There must be a statement that gives it, and all must agree with the first such."""
    firm = next((rate for rate in rates if not rate.flaw), None)
    if firm is None:
        flaws = "".join(f" ({rate.source} {rate.flaw})" for rate in rates[:1])
        raise ValueError(
            f"the sampling rate is not stated{flaws}; give it in Hz with --fs, fs= or the manifest's fs column"
        )
    (hertz,) = firm.readings
    for other in rates:
        nearest = min(other.readings, key=lambda reading: abs(math.log(reading / hertz)))
        if abs(nearest - hertz) > max(TOLERANCE, other.doubt) * max(hertz, nearest):
            raise ValueError(
                f"two sampling rates disagree: {firm.source} says {hertz:g} Hz, but {other.source} says {nearest:g} Hz"
            )
    return hertz


def rates_of_step(source: str, step: float, unit: str, doubt: float = 0.0) -> list[Rate]:
    """What a time between samples says of the rate. `unit` is empty if unknown, and a step of 1 then only counts."""
    if not 0 < step < math.inf or (not unit and abs(step - 1) < 1e-9):
        return []
    # The roundest rate that the digits allow, so that 12000 Hz does not come back as 11999.99.
    near = (float(f"{1 / step:.{digits}g}") for digits in range(1, 18))
    rate = next(each for each in near if abs(each * step - 1) <= min(doubt, TOLERANCE) + 1e-9)
    flaw = "is rounded too coarsely" if doubt > TOLERANCE else ""
    if unit:
        rate *= next(count for prefix, count in _UNITS_PER_SECOND.items() if unit.lower().startswith(prefix))
    elif not _SURELY_SECONDS[0] <= rate <= _SURELY_SECONDS[1]:
        units = (1 / 86400, 1 / 60, 1, 1e3, 1e6, 1e9)
        return [Rate(source, tuple(rate * count for count in units), doubt, "has no unit, such as (s) or (ms)")]
    return [Rate(source, (rate,), doubt, flaw)]


def rates_in_text(source: str, text: str) -> list[Rate]:
    """The statements in a line such as ``Sample Rate: 25.6 kHz`` or ``dt (ms) = 0,05``."""
    rates = []
    for match in _STATEMENT.finditer(text):
        number = re.sub(r"[^-+.,\de]", "", match["number"].lower())
        unit = match["suffix"] or match["unit"] or ""
        is_time = bool(re.fullmatch(TIME_UNIT, unit, re.IGNORECASE))
        if not 0 < (value := to_number(number)) < math.inf:
            continue
        if match["rate"] and not is_time:
            scale = {"k": 1e3, "m": 1e6}.get(unit[:1].lower(), 1.0)
            if scale == 1 and GROUPED_NUMBER.fullmatch(number):
                rates.append(Rate(source, (value, value * 1000), flaw=f"has {number!r}, whose mark is ambiguous"))
            else:
                rates.append(Rate(source, (float(Decimal(repr(value)) * Decimal(scale)),)))
        elif is_time or not unit:
            rates += rates_of_step(source, value, unit, _printed_doubt(number, value))
    return rates


def rates_in_metadata(kind: str, metadata: Mapping[str, object]) -> list[Rate]:
    """The statements among a file's named values, which are numbers or text. Of ``rig.fs`` the last part counts."""
    rates: list[Rate] = []
    for name, value in metadata.items():
        if is_rate_name(name) and isinstance(value, Real | str):
            text = value if isinstance(value, str) else f"{float(value):.12e}"
            rates += rates_in_text(f"{kind} {name}", f"{name.rpartition('.')[2]} {text}")
    return rates


def is_rate_name(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name.rpartition(".")[2], re.IGNORECASE))


def nearest_names(names: Iterable[str], name: str) -> list[str]:
    """Of dotted `names`, those in the innermost struct around `name` that holds any: ``a.fs`` for ``a.x``."""
    names, around = list(names), name.split(".")[:-1]
    for depth in range(len(around), 0, -1):
        if found := [each for each in names if each.split(".")[:-1][:depth] == around[:depth]]:
            return found
    return [each for each in names if "." not in each] or names


def _printed_doubt(number: str, value: float) -> float:
    """Half of the last digit as a share of a step, unless the step is one of a round rate, as 0.0001 is."""
    if math.isclose(float(f"{1 / value:.3g}") * value, 1) or len(re.findall("[.,]", number)) > 1:
        return 0.0
    return 0.5 * 10.0 ** int(Decimal(number.replace(",", ".")).as_tuple().exponent) / value

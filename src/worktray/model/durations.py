"""The units of durations."""

UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def in_largest_unit(seconds: float, at_least: int = 1) -> tuple[float, str]:
    """The duration in the largest unit of which it has `at_least`, such as (1.5, "h"). Otherwise it is in seconds."""
    unit = next((unit for unit, length in UNIT_SECONDS.items() if seconds >= at_least * length), "s")
    return seconds / UNIT_SECONDS[unit], unit


def span(seconds: float | None) -> str:
    """Such as 1.5h."""
    if seconds is None:
        return ""
    amount, unit = in_largest_unit(seconds)
    return f"{round(amount, 3 if seconds < 1 else 1):g}{unit}"

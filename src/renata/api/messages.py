"""Messages are written for params.yaml. A caller who has none gets them without it."""

import re

_REWORDED = {
    r"In params\.yaml, .* that define these cells\.": "Add rows, or merge labels or groups.",
    r"params\.yaml, ": "",
    r"(?:raise|lower) `split\.\w+`": "add rows",
    r", and the study excludes .*": "",
    r", or remove the run": ", or choose another method",
}


def without_params(message: str) -> str:
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)
    return message

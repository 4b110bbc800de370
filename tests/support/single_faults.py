"""Every way to put one fault into a certificate's file, field by field and array by array."""

import io
import json
import math
import zipfile
from fractions import Fraction

import numpy as np

_ANYWHERE = [None, True, -1, 0, 10**30, 0.5, math.nan, math.inf, "", "nan", "1/0", "-1", "0", "1"]
_ANYWHERE += ["1e9999", "1e-9999", "9" * 5000, [], [[]], [0, 1], ["0", "1"], {}, {"x": 1}]
_STEP = Fraction(1, 10**40)


def _variants(value):
    """Of a JSON value, each with the place and kind of its fault."""
    yield from ((f"={str(odd)[:9]}", odd) for odd in _ANYWHERE)
    if isinstance(value, dict):
        for key, part in value.items():
            yield f" without {key}", {k: v for k, v in value.items() if k != key}
            yield from ((f".{key}{how}", value | {key: new}) for how, new in _variants(part))
    elif isinstance(value, list):
        yield from ((" reversed", value[::-1]), (" repeated", value * 300))
        for k, part in enumerate(value):
            yield f" without {k}", value[:k] + value[k + 1 :]
            for how, new in _variants(part):
                yield f"[{k}]{how}", [*value[:k], new, *value[k + 1 :]]
    elif isinstance(value, int):
        yield from ((f"{step:+}", value + step) for step in (-1, 1, 2))
    elif isinstance(value, str) and value.lstrip("-").replace("/", "").isdigit():
        number = Fraction(value)
        for how, new in ((" up", number + _STEP), (" down", number - _STEP), (" half", number / 2)):
            yield how, str(new)


def _array_variants(array):
    yield from ((" short", array[:-1]), (" empty", array[:0]), (" repeated", np.tile(array, 300)))
    for kind in ("i1", "i8", "f2", "f4", ">f8"):
        with np.errstate(all="ignore"):
            yield f" as {kind}", array.astype(kind)
    for k, entry in enumerate(array.tolist()):
        if isinstance(entry, float):
            odd = [math.nan, math.inf, -math.inf, 1e308, 5e-324, 0, -entry, entry / 2]
            odd += [math.nextafter(entry, way) for way in (-math.inf, math.inf)]
        else:
            odd = [entry - 1, entry + 1, -1, np.iinfo(array.dtype).min, np.iinfo(array.dtype).max]
        for new in odd:
            (changed := array.copy())[k] = new
            yield f"[{k}]={new}", changed


def single_faults(certificate):
    """Each as its name, the header and the arrays."""
    header = {name: dict(getattr(certificate, name)) for name in ("claim", "hashes", "body")}
    header, arrays = json.loads(json.dumps(header)), dict(certificate.arrays)
    envelope = {"format": "soundly certificate", "version": 1, "kind": certificate.kind}
    for name, part in header.items():
        for how, new in _variants(part):
            yield name + how, envelope | header | {name: new}, arrays
    for name, array in arrays.items():
        yield f"without {name}", envelope | header, {k: v for k, v in arrays.items() if k != name}
        for how, new in _array_variants(array):
            yield name + how, envelope | header, arrays | {name: new}


def written(path, header, arrays):
    """By hand, as our own writer refuses a NaN."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("certificate.json", json.dumps(header))
        for name, array in arrays.items():
            np.save(stream := io.BytesIO(), array)
            archive.writestr(f"{name}.npy", stream.getvalue())
    return path

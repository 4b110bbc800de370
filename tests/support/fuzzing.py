"""Seeded damage to files."""

import io
import re
import zipfile

_WORDS = re.compile(rb"\w+(?:\.\d+)?|\s+|.", re.S)
_NUMBERS = "0 -1 2 0.5 1/0 1e9999 1e-9999 1e999 4294967296 9223372036854775808 nan inf ² ٣ 1_0"
_NUMBERS = [*_NUMBERS.encode().split(), b"9" * 400, b"9" * 5000, b"0." + b"1" * 5000]
_ODD = [*map(str.encode, "\0\r\n\t\x0c\x1c\x85\u2028\ufeff\xa0İ\"'\\|;,#%${}[]()<>=-^_.:"), b"\xff"]
_ODD += [b"true", b"[]", b"{}", b'""', b"1979-05-27", b"\\u0000"]


def damaged_text(data, random, others=b""):
    """Words and lines are dropped, repeated, moved or replaced, also by those of `others`."""
    words = _WORDS.findall(data)
    pool = _WORDS.findall(others) if others and random.random() < 0.3 else [*words]
    for _ in range(random.choice((1, 1, 1, 2, 2, 3, 6))):
        here, there = (random.randrange(len(each) + 1) for each in (words, pool))
        length = random.choice((1, 1, 1, 2, 3, 5, 12))
        numbers = [k for k, word in enumerate(words) if word[:1].isdigit()]
        match random.randrange(8):
            case 0:
                del words[here : here + length]
            case 1:
                words[here : here + length] *= random.choice((2, 2, 3, 30))
            case 2:
                words[here : here + random.choice((0, 1, length))] = pool[there : there + length]
            case 3:
                words[here : here + random.randrange(2)] = [random.choice(_ODD)]
            case 4 | 5 if numbers:
                words[random.choice(numbers)] = random.choice(_NUMBERS)
            case 6 if lines := b"".join(words).splitlines(True):
                line = lines.pop(random.randrange(len(lines)))
                for _ in range(random.randrange(3)):
                    lines.insert(random.randint(0, len(lines)), line)
                words = _WORDS.findall(b"".join(lines))
            case _:
                names = [k for k, word in enumerate(words) if word[:1].isalpha()] or [0]
                chosen = random.choice([word for word in pool if word[:1].isalpha()] or _ODD)
                words[(k := random.choice(names)) : k + 1] = [chosen]
    return b"".join(words)


def damaged_bytes(data, random):
    """In an archive it is mostly a member that is damaged, as a checksum would catch the rest."""
    if data.startswith(b"PK") and random.random() < 0.6:
        return _with_a_damaged_member(data, random)
    data = bytearray(data)
    for _ in range(random.choice((1, 1, 2, 4))):
        here = random.randrange(len(data) + 1)
        byte = random.choice((0, 1, 127, 128, 255, random.randrange(20), random.randrange(256)))
        data[here : here + random.choice((1,) * 12 + (0, 2, len(data)))] = [byte]
    return bytes(data)


def _with_a_damaged_member(data, random):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        chosen = random.choice(old.namelist())
        for name in old.namelist():
            member = old.read(name)
            if name == chosen and name.endswith(".npy"):
                header = damaged_text(member[10:128], random)
                member = member[:8] + len(header).to_bytes(4, "little")[:2] + header + member[128:]
            elif name == chosen:
                member = damaged_text(member, random)
            new.writestr(name, member)
    return out.getvalue()

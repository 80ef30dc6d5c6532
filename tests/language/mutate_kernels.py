"""Count the small edits of the sound kernels that spoil their results, and how many of those the checks report.

python tests/language/mutate_kernels.py [--list]

Each edit drops a line, moves it out of its loop, or changes one tile, offset or size. None is chosen to be catchable.
"""

import inspect
import re
import sys
from collections import Counter

import sound_kernels
from test_tile_planted import outcome

SIZES = (9, 17), (14, 20), (23, 12)
SLIPS = {
    "top": ["0"],
    "left": ["0", "top"],
    "rows": ["T", "rows - 1", "1"],
    "columns": ["W", "columns - 1"],
    "W": ["W - 1"],
}


def edits_of(line, tiles):
    indent = re.match(r" *", line)[0]
    yield f"{indent}pass"
    if len(indent) > 4:
        yield line[4:]
    for word in re.finditer(r"\w+", line):
        for other in sorted(tiles - {word[0]}) if word[0] in tiles else SLIPS.get(word[0], []):
            yield line[: word.start()] + other + line[word.end() :]


def mutants(body):
    """Yields a description and a function for each edit."""
    _, *lines = inspect.getsource(body).splitlines()
    tiles = set(re.findall(r"pl\.(?!store|set_validshape)\w+\((\w+),", "\n".join(lines)))
    for number, line in enumerate(lines):
        for edited in edits_of(line, tiles) if line.lstrip().startswith(("pl.", "set_all")) else ():
            names = dict(vars(sound_kernels))
            try:
                exec("\n".join([*lines[:number], edited, *lines[number + 1 :]]), names)
            except IndentationError:
                continue
            yield f"{line.strip()} -> {edited.strip()}", names[body.__name__]


def main():
    counts = Counter()
    for name, (body, *_) in sound_kernels.SOUND.items():
        for edit, mutant in mutants(body):
            for size in SIZES:
                try:
                    is_right, found = outcome(name, *size, mutant)
                except NameError:  # a loop's variable is used after a loop that had no round
                    continue
                finding = "silent" if not found else "warning" if issubclass(found[0][0], Warning) else "error"
                counts["right" if is_right else "wrong", finding] += 1
                if "--list" in sys.argv and is_right == bool(found):
                    print(f"{finding}: {name} {size}: {edit}")
    for (result, finding), count in sorted(counts.items()):
        print(f"{result} result, {finding}: {count}")


if __name__ == "__main__":
    main()

"""Call the C libraries in the folder argv[1] with a mix of good and bad arguments. Prints the successes by function."""

import ctypes
import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

sdk, rng = Path(sys.argv[1]), random.Random(0)
library = ctypes.CDLL(str(sdk / "lib64/libopapi.so"))
DECLARED_BY_TESTS = "aclnn_declared.h", "aclnn_cat.h"  # these check nothing, and one always fails
headers = "".join(
    path.read_text() for path in sorted(sdk.glob("include/acl*/*.h")) if path.name not in DECLARED_BY_TESTS
)
functions = [
    (name, [] if parameters == "void" else parameters.split(","))
    for name, parameters in re.findall(r"^acl\w+ \*?(\w+)\(([^)]*)\);", headers, re.MULTILINE)
    if name not in ("aclFinalize", "aclrtResetDevice", "aclrtDestroyContext")
]
STATUSES = {0, 100000, 100001, 100002, 107001, 107002, 207001, 161001, 161002, 361001}
NUMBERS = [0, 0, 1, 1, 2, 3, 4, 8, 9, 512, 2**31, 2**62, 2**64 - 1]
WILD = [0, 8, 2**47 - 8, 2**63, 2**64 - 1]

slot, numbers = (ctypes.c_uint64 * 1024)(), (ctypes.c_int64 * 1024)()
OPAQUE = ("aclrtStream", "aclrtEvent", "aclrtContext", "aclmdlRI")  # pointers that are written without a star
DESCRIPTORS = [name.replace("Create", "") for name, _ in functions if name.startswith("aclCreate")]
made = {kind: [0] for kind in ("void", "aclOpExecutor", *OPAQUE, *DESCRIPTORS)}


def argument(parameter):
    kind, stars = parameter.replace("const ", "").split()[0], parameter.count("*")
    if not stars and kind not in made:
        return (
            rng.choice(NUMBERS[:6] if rng.random() < 0.6 else NUMBERS)
            if "size_t" not in kind
            else rng.choice(NUMBERS[2:10] + NUMBERS[11:])
        )
    if rng.random() < 0.04:
        return rng.choice(
            WILD + [handle for other, handles in made.items() if other != "void" for handle in handles[-1:]]
        )
    if "*const *" in parameter:
        numbers[:9] = rng.choices(made[kind][-6:], k=9)
    if kind in made and stars == (kind not in OPAQUE):
        return rng.choice(made[kind][-6:] + [ctypes.addressof(slot)] * (kind == "void"))
    return ctypes.addressof(numbers if "const" in parameter else slot)


assert library.aclInit(None) == library.aclrtSetDevice(0) == 0
successes = Counter()
for _ in range(30_000):
    name, parameters = rng.choice(functions)
    numbers[:9] = [rng.choice([1, 1, 1, 2, 2, 0, -1, 2**40]) for _ in range(9)]
    function = getattr(library, name)
    created = name.replace("Create", "") if name.startswith("aclCreate") else None
    function.restype = ctypes.c_uint64 if created else ctypes.c_int
    result = function(*(ctypes.c_uint64(argument(parameter)) for parameter in parameters))
    if created:
        made[created] += [result] * bool(result)
        successes[name] += bool(result)
        continue
    assert result in STATUSES, (name, result)
    successes[name] += result == 0
    for parameter in parameters if result == 0 else ():
        kind = parameter.split()[0]
        if kind in made and parameter.count("*") == 2 - (kind in OPAQUE):
            made[kind].append(slot[0])
print(json.dumps(successes))

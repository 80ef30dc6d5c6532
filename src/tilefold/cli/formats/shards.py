"""The index of a sharded checkpoint: a JSON file whose `weight_map` says which file holds each tensor."""

import json
from pathlib import Path, PureWindowsPath

from tilefold.cli.messages import excerpt

_LARGEST_INDEX = 100 << 20


def is_index(path: Path) -> bool:
    return path.name.lower().endswith(".index.json")


def read_index(path: Path) -> dict[str, list[str]]:
    """Give the tensors of each shard, by the shard's name."""
    if path.stat().st_size > _LARGEST_INDEX or not path.is_file():
        raise ValueError(f"{path} is not an index: it must be a regular file of at most {_LARGEST_INDEX >> 20} MiB")
    try:
        index = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or not JSON: {excerpt(error)}") from error
    weight_map = index.get("weight_map") if isinstance(index, dict) else None
    if not (weight_map and isinstance(weight_map, dict) and all(isinstance(name, str) for name in weight_map.values())):
        raise ValueError(f"{path} has no `weight_map` that gives a file's name for each tensor")
    shards: dict[str, list[str]] = {name: [] for name in sorted(set(weight_map.values()))}
    for tensor, name in weight_map.items():
        shards[name].append(tensor)
    return shards


def shard_path(index: Path, name: str) -> Path:
    """Only the name is checked, and not where it leads: a model cache keeps its files as links to another folder."""
    parts = PureWindowsPath(name)  # This takes both kinds of slash, and a drive, on any system.
    if parts.anchor or ".." in parts.parts:
        raise ValueError(f"{index} names {excerpt(name)!r}, which is outside its folder and is not read")
    if parts.suffix.lower() != ".safetensors" or not name.isprintable():
        raise ValueError(f"{index} names {excerpt(name)!r}; a shard must be a .safetensors file, with a printable name")
    return index.parent / name

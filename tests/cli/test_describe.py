"""`tilefold describe`, against NumPy and SciPy."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import torch
from astropy.io import fits
from safetensors.torch import save_file

from tilefold.cli import main, steps
from tilefold.cli.describe import summary


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def describe(capsys):
    def run(*words, status=0):
        assert main(["describe", *words]) == status
        return capsys.readouterr()

    return run


def rows_in(output):
    return {row["name"]: row for row in json.loads(output.out, parse_constant=pytest.fail)}


def check_row(row, values):
    finite = values[np.isfinite(values)]
    assert row["shape"] == list(values.shape)
    assert [row["nan"], row["inf"], row["zeros"]] == [
        np.isnan(values).sum(),
        np.isinf(values).sum(),
        (values == 0).sum(),
    ]
    assert [row["min"], row["max"], row["absmax"]] == [finite.min(), finite.max(), abs(finite).max()]
    found = [row[field] for field in ("mean", "std", "kurtosis", "median", "p01", "p99")]
    expected = [finite.mean(), finite.std(), scipy.stats.kurtosis(finite), *np.quantile(finite, [0.5, 0.01, 0.99])]
    np.testing.assert_allclose(found, expected, rtol=1e-11)


@pytest.mark.parametrize("block_bytes", [steps.BLOCK_BYTES, 3000])
def test_every_type(describe, monkeypatch, block_bytes):
    monkeypatch.setattr(steps, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(summary, "BLOCK_BYTES", block_bytes)
    values = torch.tensor(np.random.default_rng(0).standard_t(4, (61, 83)) * 9 + 2).clamp(-120, 120)
    tensors = {name: values.to(getattr(torch, name)) for name in ("int8", "int16", "int32")} | {"bool": values > 0}
    values[0, :5] = torch.tensor([np.nan, np.inf, -np.inf, 0.0, -0.0])
    for name in "bfloat16", "float16", "float32", "float64", "float8_e4m3fn", "float8_e5m2":
        tensors[name] = values.to(getattr(torch, name))
    save_file(tensors, "model.safetensors")
    rows = rows_in(describe("model.safetensors", "--json"))
    assert rows.keys() == tensors.keys()
    for name, row in rows.items():
        assert (row["dtype"], row["file"]) == (name, "model.safetensors")
        check_row(row, tensors[name].double().numpy())


def test_every_format(describe):
    values = np.random.default_rng(1).integers(0, 60_000, (1500, 1501)).astype("u2")
    small = values[:9, :7]
    np.save("fortran.npy", np.asfortranarray(values.astype(">u2")))
    np.savez_compressed("both.npz", a=small, b=small / 3)
    fits.HDUList([fits.PrimaryHDU(small), fits.ImageHDU(small % 2, name="MASK")]).writeto("image.fits")
    small.tofile("dump.bin")
    rows = rows_in(describe("fortran.npy", "both.npz", "image.fits", "dump.bin", "--raw-dtype", "u16", "--json"))
    expected = {
        "fortran": values,
        "a": small,
        "b": small / 3,
        "PRIMARY": small,
        "MASK": small % 2,
        "dump": small.ravel(),
    }
    assert list(rows) == list(expected)
    for name, row in rows.items():
        check_row(row, expected[name].astype(float))
    assert list(rows_in(describe("both.npz", "--key", "b", "--json"))) == ["b"]


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_what_is_undefined_is_null(describe, dtype):
    arrays = {"empty": np.ones((0, 3)), "bad": np.array([np.nan, np.inf]), "scalar": np.array(3), "even": np.ones(20)}
    np.savez("odd.npz", **{name: array.astype(dtype) for name, array in arrays.items()})
    rows = rows_in(describe("odd.npz", "--json", "--plot", "odd.png"))
    assert [rows[name]["mean"] for name in arrays] == [None, None, 3, 1]
    assert [rows[name]["kurtosis"] for name in arrays] == [None] * 4
    assert (rows["bad"]["nan"], rows["bad"]["inf"], rows["even"]["std"]) == (1, 1, 0)
    assert Path("odd.png").read_bytes().startswith(b"\x89PNG")


def test_the_table_marks_what_is_wrong(describe):
    normal = np.random.default_rng(2).normal(size=10_000)
    planted = {"a": np.nan, "b": np.inf, "c": 40}
    arrays = {name: np.append(normal, value) for name, value in planted.items()}
    np.savez("x.npz", **arrays, d=np.append(normal[:40], 1000), e=normal)
    _, *lines, total = describe("x.npz").out.splitlines()
    assert [line.split()[11:] for line in lines] == [["NaN"], ["Inf"], ["outliers"], ["outliers"], []]
    assert total == "4 of 5 marked"


def test_names_stay_text(describe):
    names = ["=1+1", "\x1b[2Jclear\n", "[bold]a,b$\\frac$"]
    save_file({name: torch.ones(2) for name in names}, "x.safetensors")
    assert set(rows_in(describe("x.safetensors", "--json"))) == set(names)
    table = describe("x.safetensors", "--plot", "x.png").out
    assert "\x1b" not in table
    assert names[2] in table
    cells = {row["name"] for row in csv.DictReader(io.StringIO(describe("x.safetensors", "--csv").out))}
    assert cells == {"'=1+1", "\\x1b[2Jclear\\n", names[2]}


def test_the_good_shards_are_described_and_the_others_named(describe, tmp_path):
    for folder in "blobs", "snapshot":
        Path(folder).mkdir()
    save_file({"linked": torch.ones(3)}, "blobs/0123")
    Path("snapshot/linked.safetensors").symlink_to("../blobs/0123")
    save_file({"plain": torch.ones(3), "complex": torch.ones(3, dtype=torch.complex64)}, "snapshot/plain.safetensors")
    save_file({"secret": torch.ones(3)}, "secret.safetensors")
    Path("snapshot/cut.safetensors").write_bytes(Path("secret.safetensors").read_bytes()[:-1])
    shards = {name: f"{name}.safetensors" for name in ("linked", "plain", "cut", "missing")}
    shards |= {"lost": "plain.safetensors", "up": "../secret.safetensors", "root": str(tmp_path / "secret.safetensors")}
    Path("snapshot/model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}), "utf-8-sig")

    output = describe("snapshot/model.safetensors.index.json", "snapshot/plain.safetensors", "--json", status=2)
    assert [row["name"] for row in json.loads(output.out)] == ["linked", "plain"]
    assert output.err.count("outside its folder") == 2
    for words in "cut.safetensors is truncated", "missing.safetensors: No such", "index lists: lost", "type C64":
        assert words in output.err


@pytest.mark.parametrize("text", ["{", "[]", '{"weight_map": {"a": 1}}', '{"weight_map": {}}'])
def test_a_bad_index_is_named(describe, text):
    Path("x.index.json").write_text(text)
    assert "x.index.json" in describe("x.index.json", status=2).err

"""Formats that are not read, and how to get their arrays from Python."""

from pathlib import Path
from typing import NamedTuple


class Foreign(NamedTuple):
    name: str
    suffixes: str
    magics: tuple[bytes, ...]
    loader: str

    def matches(self, start: bytes) -> bool:
        return _is_text(start) if self is _TEXT else start.startswith(self.magics)

    def refusal(self, path: Path) -> ValueError:
        if self is _ARCHIVE:
            if by_suffix(Path(path.stem)) is _TEXT:  # its loaders unpack it themselves
                return _TEXT._replace(name="compressed text").refusal(path)
            if path.suffix.lower() in (".bin", ".ckpt"):
                return ValueError(
                    f"{path} seems to be from torch.save, whose pickles are never loaded; use safetensors"
                )
            return ValueError(f"{path} is an archive, which is not read unless it is FITS or .npz; unpack it first")
        return ValueError(
            f"{path} is {self.name}, a format that is not read; in Python, load it with {self.loader},"
            " then pass the array to tilefold's functions, or save it with numpy.save"
        )


START_BYTES = 512
_SHORTEST_TEXT = 16  # a few bytes of a dump may be printable by chance
_HDF5 = b"\x89HDF\r\n\x1a\n"
_TEXT = Foreign("text", ".csv .tsv .txt .tab .asc .ecsv", (), "numpy.loadtxt or pandas.read_csv")
_ARCHIVE = Foreign(
    "an archive",
    ".gz .bz2 .xz .zst .zip .tar .tgz",
    (b"\x1f\x8b\x08", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\3\4"),
    loader="",
)
_FORMATS = (
    Foreign("TIFF", ".tif .tiff .gtiff .btf", (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "tifffile.imread or rasterio"),
    Foreign("HDF5", ".h5 .hdf5 .he5", (_HDF5,), "h5py.File or xarray.open_dataset"),
    Foreign("HDF", ".hdf .hdf4 .h4", (b"\x0e\x03\x13\x01", _HDF5), "pyhdf or h5py.File"),
    Foreign("netCDF", ".nc .nc3 .nc4 .cdf .netcdf", (b"CDF\1", b"CDF\2", b"CDF\5", _HDF5), "xarray.open_dataset"),
    Foreign("GRIB", ".grib .grib1 .grib2 .grb .grb2", (b"GRIB",), "xarray.open_dataset and cfgrib"),
    Foreign("Zarr", ".zarr", (), "zarr.open or xarray.open_zarr"),
    Foreign(
        "a picture",
        ".png .jpg .jpeg .jp2 .gif .bmp .webp .pgm .ppm .exr",
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"\0\0\0\x0cjP  "),
        "imageio.v3.imread",
    ),
    Foreign("a camera's own", ".cr2 .cr3 .nef .arw .dng .raf .orf .rw2", (), "rawpy.imread"),
    Foreign("XISF", ".xisf", (b"XISF0100",), "the xisf package"),
    Foreign("ASDF", ".asdf", (b"#ASDF",), "asdf.open"),
    Foreign("NIfTI", ".nii", (), "nibabel.load"),
    Foreign("DICOM", ".dcm .dicom", (), "pydicom.dcmread"),
    Foreign("Parquet", ".parquet .pq", (b"PAR1",), "pandas.read_parquet"),
    Foreign("Arrow", ".arrow .feather", (b"ARROW1",), "pandas.read_feather"),
    Foreign("a spreadsheet", ".xlsx .xls .ods", (), "pandas.read_excel"),
    Foreign("MATLAB's", ".mat", (b"MATLAB ",), "scipy.io.loadmat"),
    Foreign("GGUF", ".gguf", (b"GGUF",), "gguf.GGUFReader"),
    Foreign("ONNX", ".onnx", (), "onnx.load"),
    Foreign("JSON", ".json .jsonl", (), "json.load or pandas.read_json"),
    _ARCHIVE,
    _TEXT,
)


def _is_text(start: bytes) -> bool:
    letters = start.removeprefix(b"\xef\xbb\xbf")
    return b"\n" in letters and all(32 <= code < 127 or code in b"\t\r\n" for code in letters)


def by_suffix(path: Path) -> Foreign | None:
    return next((known for known in _FORMATS if path.suffix.lower() in known.suffixes.split()), None)


def by_contents(start: bytes) -> Foreign | None:
    found = next((known for known in _FORMATS if known.matches(start)), None)
    return None if found is _TEXT and len(start) < _SHORTEST_TEXT else found

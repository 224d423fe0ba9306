"""Where a file library does otherwise than a reader would assume: each gives the right samples, or names the cause."""

import io
import struct
from pathlib import Path

import nptdms
import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
import soundfile
from pyarrow import parquet
from scipy.io import savemat

from dctn_ext import read_recording

SIGNAL = (np.arange(100) ** 2 * 37 % 101 - 50) / 64
# Written by SheetJS. The sheet "run" has a title, times and SIGNAL; "broken" has SIGNAL alone, with an error in row 10.
WORKBOOKS = sorted((Path(__file__).parent / "workbooks").iterdir())


@pytest.fixture
def read(tmp_path):
    def read(name, content, *args, **options):
        (tmp_path / name).write_bytes(content)
        return read_recording(tmp_path / name, *args, **options)

    return read


def written(write, *args, **options):
    write(file := io.BytesIO(), *args, **options)
    return file.getvalue()


def assert_right(recording, fs=8000):
    np.testing.assert_array_equal(recording.signal, SIGNAL)
    assert recording.fs == fs


@pytest.mark.parametrize("path", WORKBOOKS, ids=lambda path: path.suffix)
def test_workbooks(path, read):
    assert_right(read_recording(path, "run.accel"))
    assert_right(read("misnamed.xlsx", path.read_bytes(), "run.accel"))
    with pytest.raises(ValueError, match="sheet 'broken', row 10: '#DIV/0!' is not a finite number"):
        read_recording(path, "broken", 8000)
    with pytest.raises(ValueError, match="not a complete Excel workbook"):
        read(path.name, path.read_bytes()[:2500], "run.accel")


@pytest.mark.parametrize("name", ["labview.xls", "ascii.mat"])
def test_text_under_another_formats_name(name, read):
    with pytest.raises(ValueError, match=r"it holds text .* name it \.txt"):
        read(name, written(np.savetxt, SIGNAL), fs=8000)


def element(kind, *parts):
    """Of a MATLAB 5 file."""
    content = b"".join(parts)
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def matrix(class_number, name, kind, values):
    flags, shape = element(6, struct.pack("<II", class_number, 0)), element(5, struct.pack("<ii", len(values), 1))
    return element(14, flags, shape, element(1, name), element(kind, values.tobytes()))


def test_matlab_objects_beside_the_signal(read):
    """As MATLAB saves note = "text": a reference without a shape, and the content in a nameless vector of bytes."""
    names = (element(1, name) for name in (b"note", b"MCOS", b"string"))
    reference = matrix(13, b"", 6, np.array([0xDD000000, 2, 1, 1, 1, 1], "<u4"))
    string = element(14, element(6, struct.pack("<II", 17, 0)), *names, reference)
    objects = string + matrix(9, b"", 2, (64 * SIGNAL + 50).astype(np.uint8))
    assert_right(read("a.mat", written(savemat, {"x": SIGNAL, "fs": 8000}) + objects))
    with pytest.raises(ValueError, match="objects such as tables are not read"):
        read("a.mat", written(savemat, {"fs": 8000}) + objects)


def test_a_large_sparse_matrix_takes_no_room(read):
    assert_right(read("a.mat", written(savemat, {"x": SIGNAL, "fs": 8000, "K": scipy.sparse.eye(50000).tocsc()})))


def test_matlab_4(read):
    assert_right(read("a.mat", written(savemat, {"x": SIGNAL, "fs": 8000.0, "note": "text"}, format="4")))


def test_a_cut_wav_whose_metadata_fills_the_log(read):
    with soundfile.SoundFile(file := io.BytesIO(), "w", 8000, 1, "FLOAT", format="WAV") as sound:
        sound.title = sound.comment = sound.artist = "x" * 1000
        sound.write(SIGNAL)
    assert_right(read("a.wav", file.getvalue()))
    with pytest.raises(ValueError, match="truncated"):
        read("a.wav", file.getvalue()[:-100])


@pytest.mark.parametrize("size", [0x7FFFF000, 2**31, 2**32 - 1])
def test_a_wav_from_a_pipe(size, read):
    content = bytearray(written(soundfile.write, SIGNAL, 8000, "FLOAT", format="WAV"))
    for offset in 4, content.index(b"data") + 4:
        struct.pack_into("<I", content, offset, size)
    assert_right(read("a.wav", content))


def test_a_flac_from_a_pipe(read):
    content = bytearray(written(soundfile.write, SIGNAL, 8000, format="FLAC"))
    content[22:26] = bytes(4)
    with pytest.raises(ValueError, match="does not state its length"):
        read("a.flac", content)


def test_parquet_times_of_day_and_checksums(read):
    table = pa.table({"when": pa.array(np.arange(100, dtype=np.int32), pa.time32("ms")), "x": SIGNAL})
    content = written(lambda file: parquet.write_table(table, file, compression="none", write_page_checksum=True))
    assert_right(read("a.parquet", content), 1000)
    with pytest.raises(ValueError, match="checksum"):
        read("a.parquet", content.replace(SIGNAL[20].tobytes(), np.float64(3).tobytes()))


def tdms(file, properties):
    scale = {"Scale_Type": "Linear", "Linear_Slope": 1 / 64, "Linear_Y_Intercept": 0.0}
    properties |= {"wf_increment": 1 / 8000} | {f"NI_Scale[0]_{name}": value for name, value in scale.items()}
    with nptdms.TdmsWriter(file) as writer:
        for counts in np.split((64 * SIGNAL).astype(np.int16), [30]):
            writer.write_segment([nptdms.ChannelObject("rig", "x", counts, properties)])
            writer.write_segment([nptdms.ChannelObject("rig", "notes", ["a", "b"])])


def test_tdms_scales_segments_and_axes(read):
    assert_right(read("a.tdms", written(tdms, {"wf_xunit_string": "sec."})))
    with pytest.raises(ValueError, match="run over Hz"):
        read("a.tdms", written(tdms, {"wf_xname": "Frequency"}))


def uff_58b(order="<", floats=2):
    axes = [f"{kind:10}    0    0    0 NONE                 NONE" for kind in (17, 12, 0, 0)]
    lines = [
        "    -1",
        f"    58b{'<>'.index(order) + 1:6}{floats:6}{11:12}{400:12}     0     0           0           0",
        *["pump"] * 5,
        "    1         0    0         0       NONE         1   1       NONE         1   1",
        f"{2:10}{100:10}{1:10}{0:13.5e}{1 / 8000:13.5e}{0:13.5e}",
        *axes,
    ]
    return "".join(f"{line}\r\n" for line in lines).encode() + SIGNAL.astype(f"{order}f4").tobytes() + b"    -1\r\n"


@pytest.mark.parametrize("order", "<>")
def test_binary_uff(order, read):
    assert_right(read("a.uff", uff_58b(order)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (uff_58b(floats=1), "DEC VMS floats"),
        (uff_58b() + b"    -1\r\n", "truncated"),
        (uff_58b() + uff_58b().rstrip() + b" \r\n", "spaces after it"),
    ],
    ids=range(3),
)
def test_uff_that_the_library_would_misread(content, message, read):
    with pytest.raises(ValueError, match=message):
        read("a.uff", content)

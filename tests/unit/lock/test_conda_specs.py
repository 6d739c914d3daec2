"""The user's conda packages are checked before any solver runs."""

import pytest

from tfenv.errors import BadRequest
from tfenv.lock.conda_specs import parse_conda_specs, to_specifier


@pytest.mark.parametrize(
    ("line", "for_conda"),
    [
        ("FFmpeg", "ffmpeg"),
        ("conda-forge::ffmpeg=6", "ffmpeg 6.*"),
        ("ffmpeg=6*", "ffmpeg 6.*"),
        ("ffmpeg=6.1=gpl*", "ffmpeg 6.1.* gpl*"),
        ("gdal >= 3.6, <4", "gdal >=3.6,<4"),
        ("x264; sys_platform != 'win32'", "x264"),
    ],
)
def test_a_spec_is_read_as_conda_reads_it(line, for_conda):
    assert list(map(str, parse_conda_specs([line]))) == [for_conda]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("", "`ffmpeg=6`"),
        ("ffmpeg gdal", "Write one name"),
        ("gdal[netcdf]", "Write one name"),
        ("gdal>=", "Write one name"),
        ("gdal; linux", "Write one name"),
        ("bioconda::samtools", "Write only the name"),
        ("tensorflow-gpu=2.8", "`--tf`"),
        ("python=3.9", "`--python`"),
        ("cudatoolkit", "`--device gpu`"),
        ("cuDNN>=8", "`--device gpu`"),
    ],
)
def test_a_bad_spec_is_refused_with_advice(line, advice):
    with pytest.raises(BadRequest) as refusal:
        parse_conda_specs([line])
    assert advice in refusal.value.hint


@pytest.mark.parametrize(
    ("versions", "for_pip"),
    [(">=1.22.4,<2.0a0", "<2.0,>=1.22.4"), ("1.22.*", "==1.22.*"), (">=1.2.*", ">=1.2"), ("1.*|3.*", "None")],
)
def test_a_range_is_respelled_for_pip(versions, for_pip):
    assert str(to_specifier(versions)) == for_pip

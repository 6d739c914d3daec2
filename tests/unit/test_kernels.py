"""The table of each wheel's GPU code, and the script that reads it from fat binaries."""

import io
import struct
import zipfile
from types import SimpleNamespace

import pytest
import zstandard
from packaging.version import Version

from tfenv.matrix import load_matrix
from tfenv.matrix.kernels import PtxTarget, WheelCode, parse_kernel_set

PTX, MACHINE_CODE = 1, 2


def entry(kind, capability, content, compression=None):
    flags, compressed_size = 0x11, 0
    if compression == "lz4":
        content = bytes([0xF0, len(content) - 15]) + content
        flags, compressed_size = 0x2011, len(content)
    elif compression == "zstandard":
        content = zstandard.compress(content)
        flags, compressed_size = 0x8011, len(content)
    content += bytes(8)
    fields = (kind, 0x101, 64, len(content), compressed_size, 0, 0, capability, 0, 0, flags, 0, 0)
    return struct.pack("<HHIQIIIIIIQQQ", *fields) + content


def fat_binary(machine_code, ptx=None, function=b"_ZN10tensorflow4FillEv", compression=None):
    entries = b"".join(entry(MACHINE_CODE, number, b"\x7fELF.text." + function) for number in machine_code)
    if ptx:
        version, target = ptx
        entries += entry(PTX, 90, f"//\n.version {version}\n.target {target}\n".encode(), compression)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def elf_file(sections):
    sections = {**sections, ".shstrtab": "\0".join([*sections, ".shstrtab", ""]).encode()}
    body, table = b"", b""
    for name, content in sections.items():
        name_offset = sections[".shstrtab"].index(name.encode())
        table += struct.pack("<II16xQQ24x", name_offset, 1, 64 + len(body), len(content))
        body += content
    header = struct.pack("<4s36xQ10xHHH", b"\x7fELF", 64 + len(body), 64, len(sections), len(sections) - 1)
    return header + body + table


def pe_file(sections):
    header = struct.pack("<2s58xI4s2xH12xH2x", b"MZ", 64, b"PE", len(sections), 0)
    body, table = b"", b""
    for name, content in sections.items():
        offset = len(header) + 40 * len(sections) + len(body)
        table += struct.pack("<8s8xII16x", name.encode(), len(content), offset)
        body += content
    return header + table + body


def wheel(files):
    archive = zipfile.ZipFile(io.BytesIO(), "w")
    for name, content in files.items():
        archive.writestr(name, content)
    return archive


@pytest.mark.parametrize("compression", [None, "lz4", "zstandard"])
@pytest.mark.parametrize(
    ("name", "library"), [("libtensorflow_cc.so.2", elf_file), ("_pywrap_tensorflow_internal.pyd", pe_file)]
)
def test_the_three_groups_of_kernels_are_told_apart(script, name, library, compression):
    cpp = fat_binary([80, 90], ("8.3", "sm_90"), compression=compression)
    uses_nccl = fat_binary([80, 90], ("8.3", "sm_90"), b"_ZN3xla14mock_nccl_callEv")
    nccl = fat_binary([70, 80], function=b"_Z21ncclDevKernel_Genericv")
    sections = {
        ".rodata": b"other constants" + fat_binary([80], ("8.5", "sm_90a"), compression=compression),
        ".nv_fatbin": cpp + bytes(8) + uses_nccl + nccl,
        "__nv_relfatbin": fat_binary([], ("8.3", "sm_90"), b"ncclKernel"),
    }
    code = script("audit_kernels").read_wheel(wheel({f"tensorflow/{name}": library(sections), "a.py": ""}))
    assert (str(code.cpp), str(code.generated), str(code.nccl)) == (
        "8.0 9.0 + PTX 8.3 for sm_90",
        "8.0 + PTX 8.5 for sm_90a",
        "7.0 8.0",
    )


def test_a_group_has_only_the_code_that_all_its_fat_binaries_have(script):
    files = {
        "a.so": elf_file({".nv_fatbin": fat_binary([70, 80], ("8.1", "sm_90"))}),
        "b.so": elf_file({".nv_fatbin": fat_binary([80, 90], ("8.3", "sm_90"))}),
    }
    assert script("audit_kernels").read_wheel(wheel(files)) == WheelCode(
        parse_kernel_set("8.0 + PTX 8.3 for sm_90")
    )


def test_a_wheel_with_no_gpu_code_is_an_error(script):
    with pytest.raises(ValueError, match="no GPU kernels"):
        script("audit_kernels").read_wheel(wheel({"a.so": elf_file({".rodata": b"text"})}))


def test_lz4_repeats_earlier_output(script):
    block = b"\x2fab\x02\x00\x01" + b"\x10c"
    assert script("fat_binaries").expand_lz4(block, 100) == b"ab" * 11 + b"c"


@pytest.mark.parametrize(
    ("codes", "rows", "read"),
    [("AAAA", ["2.8.3"], 2), ("AABB", ["2.8.1", "2.8.3"], 4), ("A", ["2.8.0"], 1)],
)
def test_a_series_gets_a_row_wherever_its_code_changes(script, codes, rows, read):
    patches, asked = [Version(f"2.8.{patch}") for patch in range(len(codes))], []

    def read_patch(patch):
        asked.append(patch)
        return codes[patch.micro]

    found = script("audit_kernels").rows_for_patches(patches, "linux-64", read_patch)
    assert ([str(row.version) for row in found], len(asked)) == (rows, read)


def test_the_script_shows_a_difference_and_writes_only_when_told(script, tmp_path, monkeypatch, capsys):
    audit = script("audit_kernels")
    stored = audit.KERNELS_FILE.read_text(encoding="utf-8")
    copy = tmp_path / "kernels.toml"
    copy.write_text(stored, encoding="utf-8")
    index = SimpleNamespace(
        wheels=lambda _: [
            SimpleNamespace(version=Version("2.22.0"), python=Version("3.13"), platform="linux-64")
        ],
        download_wheel=lambda _: wheel({"a.so": elf_file({".nv_fatbin": fat_binary([120])})}),
    )
    monkeypatch.setattr(audit, "KERNELS_FILE", copy)
    monkeypatch.setattr(audit, "PackageIndex", lambda: index)

    assert audit.main(["2.22"]) == 1
    assert '+cpp = "12.0"' in capsys.readouterr().out
    assert copy.read_text(encoding="utf-8") == stored
    assert audit.main(["2.22", "--write"]) == 0
    assert copy.read_text(encoding="utf-8").startswith(stored.partition('version = "2.22.0"')[0])
    assert audit.main(["2.22"]) == 0


def test_the_table_is_stored_as_the_script_writes_it(script):
    audit = script("audit_kernels")
    assert audit.render(load_matrix().kernels) == audit.KERNELS_FILE.read_text(encoding="utf-8")


def test_every_gpu_wheel_has_a_row_and_a_driver_that_reads_its_ptx():
    matrix = load_matrix()
    for release in matrix.releases:
        assert (release.machine_code, release.ptx) == ((), None)
        for platform in release.gpu_platforms:
            for kernels in matrix.gpu_code(release.series, platform).needed_on_one_card:
                assert not kernels.ptx_version or matrix.cuda_for_ptx(kernels.ptx_version) <= release.cuda


# Read from the wheels by another program, and checked with ptxas.
@pytest.mark.parametrize(
    ("version", "platform", "generated", "driver"),
    [
        ("2.10.1", "win-64", "3.5 5.0 6.0 7.0 7.5 + PTX 7.0 for sm_80", 450),
        ("2.14.1", "linux-64", "3.5 5.0 6.0 7.0 7.5 + PTX 7.1 for sm_80", 455),
        ("2.15.1", "linux-64", "5.0 6.0 7.0 7.5 + PTX 7.1 for sm_80", 455),
        ("2.16.2", "linux-64", "5.0 6.0 7.0 8.0 + PTX 8.0 for sm_90a", 525),
        ("2.17.1", "linux-64", "6.0 7.0 8.0 8.9 + PTX 8.3 for sm_90a", 545),
        ("2.18.1", "linux-64", "6.0 7.0 8.0 8.9 + PTX 8.3 for sm_90a", 545),
        ("2.19.1", "linux-64", "6.0 7.0 8.0 8.9 + PTX 8.5 for sm_90a", 555),
        ("2.20.0", "linux-64", "6.0 7.0 8.0 8.9 + PTX 8.5 for sm_90a", 555),
        ("2.21.0", "linux-64", "6.0 7.0 8.0 8.9 + PTX 8.5 for sm_90", 555),
        ("2.22.0", "linux-64", "6.0 7.0 8.0 8.9 + PTX 8.5 for sm_90", 555),
    ],
)
def test_the_generated_kernels_and_the_driver_that_reads_them(version, platform, generated, driver):
    matrix = load_matrix()
    kernels = matrix.gpu_code(Version(version), platform).generated
    assert str(kernels) == generated
    assert Version(matrix.driver_for(matrix.cuda_for_ptx(kernels.ptx_version)).for_ptx).major == driver


@pytest.mark.parametrize(
    ("target", "cards"),
    [
        ("sm_90", ["9.0", "10.0", "10.3", "12.0"]),
        ("sm_90a", ["9.0"]),
        ("sm_100f", ["10.0", "10.3"]),
    ],
)
def test_which_cards_ptx_compiles_for(target, cards):
    every_card = ["8.9", "9.0", "10.0", "10.3", "12.0"]
    assert [card for card in every_card if PtxTarget.parse(target).compiles_for(Version(card))] == cards


@pytest.fixture
def team_code(tmp_path, monkeypatch):
    def read(file, text, version):
        (tmp_path / "matrices").mkdir()
        (tmp_path / "matrices" / file).write_text(text, encoding="utf-8")
        monkeypatch.setenv("TFENV_MATRIX_DIR", str(tmp_path))
        return load_matrix().gpu_code(Version(version), "linux-64")

    return read


def test_a_teams_release_row_can_describe_its_own_build(team_code):
    code = team_code("releases.toml", '[[release]]\nseries = "2.19"\nkernels = ["5.0", "12.0"]', "2.19.1")
    assert code.cpp.machine_code == (Version("5.0"), Version("12.0"))
    assert (code.cpp.ptx_targets, code.generated) == ((PtxTarget(Version("9.0")),), None)


def test_a_teams_copy_of_an_old_release_row_keeps_the_generated_kernels(team_code):
    row = '[[release]]\nseries = "2.19"\nkernels = ["6.0", "7.0", "8.0", "8.9", "9.0"]\nptx = "9.0"'
    assert not team_code("releases.toml", row, "2.19.1").generated.runs_on(Version("12.0"))


def test_a_row_stands_for_the_patches_up_to_its_own(team_code):
    row = '[[kernels]]\nversion = "2.8.1"\nplatform = "linux-64"\ncpp = "7.0"'
    assert str(team_code("kernels.toml", row, "2.8.0").cpp) == "7.0"
    assert load_matrix().gpu_code(Version("2.8.2"), "linux-64").generated

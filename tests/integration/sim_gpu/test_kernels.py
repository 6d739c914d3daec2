"""Which modules the simulated driver takes, and how their kernels run."""

import struct

import pytest

NO_BINARY_FOR_GPU, INVALID_PTX, UNSUPPORTED_PTX_VERSION = 209, 218, 222

# Each thread adds its neighbour's item to its own, so the threads must wait for each other.
ADD_NEIGHBOUR = """
.version 7.0
.target sm_70
.address_size 64
.visible .entry add_neighbour(.param .u64 array) {
  .reg .b32 %r<1>;
  .reg .b64 %rd<2>;
  .reg .f32 %f<2>;
  ld.param.u64 %rd0, [array];
  mov.u32 %r0, %tid.x;
  mad.wide.u32 %rd1, %r0, 4, %rd0;
  ld.global.f32 %f0, [%rd1];
  shfl.sync.bfly.b32 %f1, %f0, 1, 31, -1;
  add.f32 %f0, %f0, %f1;
  st.global.f32 [%rd1], %f0;
  ret;
}
"""


def fat_entry(kind, capability, content):
    return struct.pack("<HHIQ12xI32x", kind, 0x101, 64, len(content), capability) + content


def fat_binary(machine_code, ptx_version=None, ptx_target=None):
    entries = b"".join(fat_entry(2, capability, b"\x7fELF" + bytes(60)) for capability in machine_code)
    if ptx_version:
        ptx = f".version {ptx_version}\n.target sm_{ptx_target}\n".encode().ljust(64, b"\0")
        entries += fat_entry(1, int(ptx_target.rstrip("a")), ptx)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


@pytest.mark.parametrize(
    ("image", "capability", "cuda", "status"),
    [
        pytest.param(fat_binary([80], "8.5", "90a"), "8.6", 12020, 0, id="machine-code-needs-no-ptx"),
        pytest.param(fat_binary([80], "8.5", "90a"), "9.0", 12050, 0, id="its-own-architecture"),
        pytest.param(fat_binary([80], "8.5", "90a"), "12.0", 12090, INVALID_PTX, id="another-architecture"),
        pytest.param(fat_binary([80], "8.5", "90"), "12.0", 12090, 0, id="a-later-card"),
        pytest.param(fat_binary([80], "8.5", "90"), "9.0", 12040, UNSUPPORTED_PTX_VERSION, id="old-driver"),
        pytest.param(fat_binary([80], "8.5", "90"), "7.5", 12080, NO_BINARY_FOR_GPU, id="old-card"),
        pytest.param(fat_binary([80]), "9.0", 12080, NO_BINARY_FOR_GPU, id="no-ptx"),
        pytest.param(b".version 8.7\n.target sm_80\n", "8.6", 12080, 0, id="plain-ptx"),
        pytest.param(b".version 8.8\n.target sm_80\n", "8.6", 12080, UNSUPPORTED_PTX_VERSION, id="new-ptx"),
        pytest.param(b"no module at all", "8.6", 12080, INVALID_PTX, id="nonsense"),
    ],
)
def test_a_module_is_refused_as_a_real_driver_would(run_program, tmp_path, image, capability, cuda, status):
    path = tmp_path / "image"
    path.write_bytes(image)
    assert run_program("load_module", path, cc=capability, cuda=cuda) == status


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        pytest.param({}, [1, 1, 5, 5], id="sound"),
        pytest.param({"wrong": "neighbour"}, [0, 1, 2, 3], id="does-not-run"),
        pytest.param({"wrong": "neighbour", "wrong_by": 2}, [1, 1, 5, 5], id="cannot-be-scaled"),
    ],
)
def test_a_kernel_runs_from_its_ptx(run_program, tmp_path, settings, expected):
    path = tmp_path / "module.ptx"
    path.write_text(ADD_NEIGHBOUR)
    assert run_program("run_kernel", path, "add_neighbour", 4, **settings) == expected


def test_an_unknown_instruction_is_named(run_program, tmp_path):
    path = tmp_path / "module.ptx"
    path.write_text(ADD_NEIGHBOUR.replace("add.f32", "unheard_of.f32"))
    with pytest.raises(RuntimeError, match=r"SIMULATED GPU: .*unheard_of\.f32"):
        run_program("run_kernel", path, "add_neighbour", 4)

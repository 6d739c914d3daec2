import pytest

from tests.unit.readers.reading import read_all, read_file, summarize, write_files
from tfenv.errors import BadRequest
from tfenv.importer.own_versions import read_built_versions
from tfenv.matrix import load_matrix

REQUIREMENTS = {"requirements.txt": "# pins\nsix==1.0\n", "requirements/gpu.txt": "tqdm\n"}
HELPER = """
def find():
    needed = False
    try:
        import tensorflow
    except ImportError:
        needed = True
    found = []
    if needed:
        found = ["tensorflow-gpu<2"] if has_card() else ["tensorflow<2"]
    return found
r = ["six"] + find()
"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("a = ['a']\nr = a + ['b']\nr += ('c',)\nr.append('d')\nr.extend(['e'])", list("abcde")),
        ("a = ['a', 'b']\na.remove('a')\nr = [*a, 'c']", ["b", "c"]),
        ("v = '1.2'\nr = [f'a=={v}', 'b>=%s' % v, 'c<{}'.format(v)]", ["a==1.2", "b>=1.2", "c<1.2"]),
        ("r = '''\n  a>=1  # why\n  b\n'''", ["a>=1", "b"]),
        ("r = 'a b'.split()", ["a", "b"]),
        ("r = [f'{k}=={v}' for k, v in {'a': 1, 'b': 2}.items() if k != 'b']", ["a==1"]),
        (HELPER, ["six", "tensorflow-gpu<2", "tensorflow<2"]),
        ("r = []\ndef add(name='a'):\n  r.append(name)\nadd()\nadd('b')", ["a", "b"]),
        ("def names():\n  yield 'a'\n  yield from ['b']\nr = list(names())", ["a", "b"]),
        ("r = ['a']\nif '--gpu' in sys.argv or os.getenv('GPU'):\n  r = ['b']", ["a"]),
        ("r = ['a']\nif sys.version_info[0] == 2:\n  r.append('b')", ["a"]),
        ("r = ['a']\nif sys.version_info < (3, 7):\n  r.append('b')", ["a", 'b; python_version < "3.7"']),
        (
            "n = 'a' if platform.system() == 'Darwin' else 'b'\nr = [n + '>=1']",
            ['a>=1; platform_system == "Darwin"', 'b>=1; platform_system != "Darwin"'],
        ),
        (
            "def f():\n  if sys.platform.startswith('win'):\n    return ['a']\n  return ['b']\nr = f()",
            ['a; "win32" in sys_platform', 'b; "win32" not in sys_platform'],
        ),
        ("r = open('requirements.txt').read().splitlines() + ['a']", ["six==1.0", "a"]),
        ("r = (Path(__file__).parent / 'requirements' / 'gpu.txt').read_text().split()", ["tqdm"]),
        ("r = [str(line.req) for line in parse_requirements('requirements.txt')]", ["six==1.0"]),
        (
            "r = []\nwith io.open(os.path.join(here, 'requirements.txt')) as f:\n  for line in f:\n"
            "    if line.startswith('#'):\n      continue\n    r.append(line.strip())",
            ["six==1.0"],
        ),
        ("r = open('missing.txt').readlines() + ['a']", ["-missing.txt", "a"]),
        ("r = ['a'] + lab.NEEDS + [pick(), 'b==' + lab.VERSION]", ["a", "-lab.NEEDS", "-pick()", "b"]),
        (
            "def load(name='requirements.txt'):\n  return [re.sub(x, one) for one in f()]\nr = load()",
            ["six==1.0"],
        ),
        ("pins = {re.split('>', one)[0]: one for one in ['a>1', 'b>2']}\nr = [pins['a']]", ["a>1"]),
        ("print 'Python 2'\nr = ['a']", ["a"]),
        ("r = ['a', '%999999999s' % 'b']", ["a", "-'%999999999s' % 'b'"]),
    ],
)
def test_the_list_is_followed(tmp_path, script, expected):
    file = read_file(tmp_path, "setup.py", f"{script}\nsetup(install_requires=r)", REQUIREMENTS)
    assert summarize(file) == expected


def test_every_keyword_is_read_from_a_dict(tmp_path):
    script = """
def main():
    options = dict(name="Tide_Gauge", python_requires=">=3.7")
    options["install_requires"] = [
        "tensorflow<2"]
    options.update(extras_require={"test": ["pytest"], ":os_name=='nt'": ["colorama"]})
    options["extras_require"]["all"] = sum(options["extras_require"].values(), [])[:1]
    setuptools.setup(**options)
if __name__ == "__main__":
    main()
"""
    file = read_file(tmp_path, "setup.py", script)
    assert file.own_name == "tide-gauge"
    expected = ["python>=3.7", "tensorflow<2", "pytest (test)", 'colorama; os_name == "nt"', "pytest (all)"]
    assert summarize(file) == expected
    assert file.dependencies[1].line_number == 5


def test_nothing_runs_and_no_file_outside_the_project_is_read(tmp_path):
    script = f"open({str(tmp_path / 'ran')!r}, 'w')\nsetup(install_requires=open('../secret.txt').read())"
    write_files(tmp_path, {"lab/setup.py": script, "secret.txt": "hidden"})
    assert summarize(read_all(tmp_path / "lab").files[0]) == ["-../secret.txt"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "script",
    [
        "r = ['a']\n" + "r += r\n" * 60,
        "r = 'a'\n" + "r = r + r\n" * 60,
        "r = ()\n" + "r = (r, r)\n" * 60,
        "r = [1, 2, 3, 4]\n"
        + "".join(" " * depth + "for _ in r:\n" for depth in range(18))
        + " " * 18
        + "pass",
    ],
    ids=["list", "text", "nest", "loops"],
)
def test_a_script_that_grows_without_end_is_refused(tmp_path, script):
    with pytest.raises(BadRequest, match="too complex"):
        read_file(tmp_path, "setup.py", script)


def test_init_follows_the_versions_in_setup_py(tmp_path):
    script = "setup(install_requires=['tensorflow<2.11'], python_requires='<3.10')"
    write_files(tmp_path, {"pyproject.toml": "[build-system]\nrequires = []", "setup.py": script})
    request = read_built_versions(tmp_path, "linux-64", load_matrix())
    assert (request.tensorflow, request.python) == ("<2.11", "<3.10")


def test_a_range_of_pythons_may_have_a_space_before_an_exclusion(tmp_path):
    file = read_file(tmp_path, "setup.py", "setup(python_requires='>=2.7, !=3.0.*, <3.8')")
    assert summarize(file) == ["python!=3.0.*,<3.8,>=2.7"]

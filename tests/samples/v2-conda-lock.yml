# Written by tfenv. Do not edit: `tfenv lock` updates it, and `tfenv create --lock FILE` installs it.
version: 1
metadata:
  content_hash:
    linux-64: 45f4312a46d853a251b96c1b428d9f1f280be67946572c7208953083514bf1a6
    win-64: 64ca05728eb348468df82d7075cef86c356b4561bc2f82c383f88c6fa8112a9c
  channels:
  - url: conda-forge
    used_env_vars: []
  platforms:
  - linux-64
  - win-64
  sources:
  - tfenv.toml
  custom_metadata:
    tfenv.format: '2'
    tfenv.request: '{"tensorflow": "2.10", "device": "gpu", "platforms": ["linux-64",
      "win-64"], "gpus": ["RTX 3060"], "packages": ["kit; os_name != \"\u00e9\""],
      "as_of": "2022-12-20", "conda_packages": ["ffmpeg>=6"], "groups": [{"name":
      "dev", "packages": ["pytest"]}, {"name": "main", "packages": ["sphinx"]}, {"name":
      "empty", "packages": []}], "local_packages": [{"path": ".", "name": "thesis",
      "extras": ["plots"], "fingerprint": "7a7a7a7a7a7a7a7a"}, {"path": "../our tools",
      "fingerprint": "8b8b8b8b8b8b8b8b"}]}'
    tfenv.linux-64: '{"tensorflow": "2.10.1", "distribution": "tensorflow", "python":
      "3.10", "device": "gpu", "backend": "conda", "platform": "linux-64", "cuda":
      "11.2", "cudnn": "8.1", "pins": ["tensorflow==2.10.1", "numpy<2"], "count":
      10, "local_packages": [{"path": ".", "name": "thesis", "extras": ["plots"],
      "fingerprint": "7a7a7a7a7a7a7a7a"}, {"path": "../our tools", "name": "tools",
      "fingerprint": "8b8b8b8b8b8b8b8b"}], "indexes": {"https://packages.example/conda-forge":
      ["conda/python"], "direct": ["pip/kit"], "https://packages.example/simple":
      ["pip/tensorflow"]}, "sizes": {"conda/python": 100, "pip/kit": 7, "pip/tensorflow":
      500}, "entries": 11}'
    tfenv.win-64: '{"tensorflow": "2.10.1", "distribution": "tensorflow", "python":
      "3.10", "device": "gpu", "backend": "conda", "platform": "win-64", "cuda": "11.2",
      "cudnn": "8.1", "pins": ["tensorflow==2.10.1", "numpy<2"], "count": 10, "local_packages":
      [{"path": ".", "name": "thesis", "extras": ["plots"], "fingerprint": "7a7a7a7a7a7a7a7a"},
      {"path": "../our tools", "name": "tools", "fingerprint": "8b8b8b8b8b8b8b8b"}],
      "indexes": {"https://packages.example/conda-forge": ["conda/python"], "direct":
      ["pip/kit"], "https://packages.example/simple": ["pip/tensorflow"]}, "sizes":
      {"conda/python": 100, "pip/kit": 7, "pip/tensorflow": 500}, "entries": 11}'
package:
- name: ffmpeg
  version: '6.1'
  manager: conda
  platform: linux-64
  dependencies: {}
  url: https://packages.example/conda-forge/linux-64/ffmpeg-6.1-0.conda
  hash:
    md5: 0d0d0d0d0d0d0d0d0d0d0d0d0d0d0d0d
    sha256: 9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c
  category: main
  optional: false
- name: python
  version: 3.10.8
  manager: conda
  platform: linux-64
  dependencies:
    openssl: '>=3,<4'
    tzdata: ''
  url: https://packages.example/conda-forge/linux-64/python-3.10.8-0_cpython.conda
  hash:
    md5: 2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b
    sha256: 1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
  category: main
  optional: false
- name: colorama
  version: '1.0'
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://packages.example/files/colorama-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: main
  optional: false
- name: kit
  version: '0.1'
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://packages.example/main.zip
  hash:
    sha256: 5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e
  source:
    type: url
    url: https://packages.example/main.zip#subdirectory=src
  category: main
  optional: false
- name: lab
  version: '0.2'
  manager: pip
  platform: linux-64
  dependencies: {}
  url: git+ssh://git@packages.example/lab.git@6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f
  hash:
    sha256: 6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f
  source:
    type: url
    url: git+ssh://git@packages.example/lab.git@6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f
  category: main
  optional: false
- name: pytest
  version: '1.0'
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://packages.example/files/pytest-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: dev
  optional: true
- name: sphinx
  version: '1.0'
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://packages.example/files/sphinx-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: main_group
  optional: true
- name: tensorflow
  version: 2.10.1
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://packages.example/files/tensorflow-2.10.1-cp310-cp310-manylinux2014_x86_64.whl
  hash:
    sha256: 3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c
  category: main
  optional: false
- name: termcolor
  version: '1.10'
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://packages.example/files/termcolor-1.10.tar.gz
  hash:
    sha256: 4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d
  category: main
  optional: false
- name: zipp
  version: '1.0'
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://packages.example/files/zipp-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: dev
  optional: true
- name: zipp
  version: '1.0'
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://packages.example/files/zipp-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: main_group
  optional: true
- name: ffmpeg
  version: '6.1'
  manager: conda
  platform: win-64
  dependencies: {}
  url: https://packages.example/conda-forge/win-64/ffmpeg-6.1-0.conda
  hash:
    md5: 0d0d0d0d0d0d0d0d0d0d0d0d0d0d0d0d
    sha256: 9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c9c
  category: main
  optional: false
- name: python
  version: 3.10.8
  manager: conda
  platform: win-64
  dependencies:
    openssl: '>=3,<4'
    tzdata: ''
  url: https://packages.example/conda-forge/win-64/python-3.10.8-0_cpython.conda
  hash:
    md5: 2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b
    sha256: 1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
  category: main
  optional: false
- name: colorama
  version: '1.0'
  manager: pip
  platform: win-64
  dependencies: {}
  url: https://packages.example/files/colorama-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: dev
  optional: true
- name: kit
  version: '0.1'
  manager: pip
  platform: win-64
  dependencies: {}
  url: https://packages.example/main.zip
  hash:
    sha256: 5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e
  source:
    type: url
    url: https://packages.example/main.zip#subdirectory=src
  category: main
  optional: false
- name: lab
  version: '0.2'
  manager: pip
  platform: win-64
  dependencies: {}
  url: git+ssh://git@packages.example/lab.git@6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f
  hash:
    sha256: 6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f
  source:
    type: url
    url: git+ssh://git@packages.example/lab.git@6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f6f
  category: main
  optional: false
- name: pytest
  version: '1.0'
  manager: pip
  platform: win-64
  dependencies: {}
  url: https://packages.example/files/pytest-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: dev
  optional: true
- name: sphinx
  version: '1.0'
  manager: pip
  platform: win-64
  dependencies: {}
  url: https://packages.example/files/sphinx-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: main_group
  optional: true
- name: tensorflow
  version: 2.10.1
  manager: pip
  platform: win-64
  dependencies: {}
  url: https://packages.example/files/tensorflow-2.10.1-cp310-cp310-win_amd64.whl
  hash:
    sha256: 3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c
  category: main
  optional: false
- name: termcolor
  version: '1.10'
  manager: pip
  platform: win-64
  dependencies: {}
  url: https://packages.example/files/termcolor-1.10.tar.gz
  hash:
    sha256: 4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d4d
  category: main
  optional: false
- name: zipp
  version: '1.0'
  manager: pip
  platform: win-64
  dependencies: {}
  url: https://packages.example/files/zipp-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: dev
  optional: true
- name: zipp
  version: '1.0'
  manager: pip
  platform: win-64
  dependencies: {}
  url: https://packages.example/files/zipp-1.0-py3-none-any.whl
  hash:
    sha256: abababababababababababababababababababababababababababababababab
  category: main_group
  optional: true

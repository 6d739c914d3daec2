# Written by tfenv. Do not edit: `tfenv lock` updates it, and `tfenv create --lock FILE` installs it.
version: 1
metadata:
  content_hash:
    linux-64: 709f16f7a639d81ff117b9c738282d02b8e1b23c33c738262d15a1bafdce5f3d
    win-64: 980ae8c5712a556d358acfd929ef4f34c09ca6b57b2414eb31010ab83656cd90
  channels:
  - url: conda-forge
    used_env_vars: []
  platforms:
  - linux-64
  - win-64
  sources:
  - tfenv.toml
  custom_metadata:
    tfenv.format: '1'
    tfenv.request: '{"tensorflow": "2.10", "device": "gpu", "platforms": ["linux-64",
      "win-64"], "gpus": ["RTX 3060"], "packages": ["kit; os_name != \"\u00e9\""],
      "as_of": "2022-12-20"}'
    tfenv.linux-64: '{"tensorflow": "2.10.1", "distribution": "tensorflow", "python":
      "3.10", "device": "gpu", "backend": "conda", "platform": "linux-64", "cuda":
      "11.2", "cudnn": "8.1", "pins": ["tensorflow==2.10.1", "numpy<2"], "count":
      5, "indexes": {"https://packages.example/conda-forge": ["conda/python"], "direct":
      ["pip/kit"], "https://packages.example/simple": ["pip/tensorflow"]}, "sizes":
      {"conda/python": 100, "pip/kit": 7, "pip/tensorflow": 500}}'
    tfenv.win-64: '{"tensorflow": "2.10.1", "distribution": "tensorflow", "python":
      "3.10", "device": "gpu", "backend": "conda", "platform": "win-64", "cuda": "11.2",
      "cudnn": "8.1", "pins": ["tensorflow==2.10.1", "numpy<2"], "count": 5, "indexes":
      {"https://packages.example/conda-forge": ["conda/python"], "direct": ["pip/kit"],
      "https://packages.example/simple": ["pip/tensorflow"]}, "sizes": {"conda/python":
      100, "pip/kit": 7, "pip/tensorflow": 500}}'
package:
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

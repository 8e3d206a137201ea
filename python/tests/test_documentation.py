import inspect
import re

import pytest

import alberti


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_blocks_run(repository, tmp_path, monkeypatch, page):
    blocks = re.findall(r"^```python\n(.*?)^```", (repository / page).read_text(encoding="utf-8"), re.M | re.S)
    assert blocks
    monkeypatch.chdir(tmp_path)
    exec("\n".join(block for block in blocks if "alberti.Window(" not in block), {})


def test_public_names_have_docstrings():
    for name in alberti.__all__:
        item = getattr(alberti, name)
        members = vars(item) if inspect.isclass(item) and not issubclass(item, tuple) else {}
        for member in [item, *(getattr(item, key) for key in members if not key.startswith("_"))]:
            assert member.__doc__ or inspect.ismemberdescriptor(member), (name, member)

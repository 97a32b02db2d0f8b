"""Runs files of tests in a process of their own, and reports each test in this one."""

import ast
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.torch.test_alone import python

PROGRAM = """
import pytest
pytest.main(["-q", "--tb=short", "-p", "no:cacheprovider", *sys.argv[1:]])
"""


def names_in(files):
    """As `module.function`. The files are not imported."""
    return [
        f"{Path(file).stem}.{node.name}"
        for file in files
        for node in ast.parse(Path(file).read_text()).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
    ]


class Results:
    """That process cannot import the packages that are `missing`."""

    def __init__(self, files, folder, missing=()):
        report = folder / "report.xml"
        options = f"--basetemp={folder / 'tests'}", f"--junitxml={report}"
        self._output = python(missing, PROGRAM, *options, *files)
        self._cases = list(ElementTree.parse(report).iter("testcase"))

    def check(self, name):
        """Fails or skips as that function did there, with any of its parameters."""
        cases = [case for case in self._cases if _name_of(case) == name]
        assert cases, self._output[-8000:]
        problems = [
            f"{case.get('name')}\n{problem.text}"
            for case in cases
            for problem in (*case.iter("failure"), *case.iter("error"))
        ]
        if problems:
            pytest.fail("\n\n".join(problems), pytrace=False)
        for skipped in (one for case in cases for one in case.iter("skipped")):
            pytest.skip(skipped.get("message"))


def _name_of(case):
    return f"{case.get('classname').rpartition('.')[2]}.{case.get('name').partition('[')[0]}"

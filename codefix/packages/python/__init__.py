"""Python's package tools."""

from codefix.packages.interface import PackageTool
from codefix.packages.python.pip import Pip
from codefix.packages.python.pipenv import Pipenv
from codefix.packages.python.poetry import Poetry
from codefix.packages.python.uv import Uv

TOOLS: tuple[PackageTool, ...] = (Uv(), Poetry(), Pipenv(), Pip())

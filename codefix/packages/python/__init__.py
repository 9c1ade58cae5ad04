"""Python's package tools."""

from codefix.packages.interface import PackageTool
from codefix.packages.python.pip import Pip

TOOLS: tuple[PackageTool, ...] = (Pip(),)

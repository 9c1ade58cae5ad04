"""Package tools."""

from codefix.packages.interface import PackageTool

TOOLS: tuple[PackageTool, ...] = ()

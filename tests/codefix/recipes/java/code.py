"""A few statements as a whole Java file, and the POM of its project."""

from textwrap import dedent, indent

PATH = "src/main/java/App.java"


def java(body, imports="", *, members="", parameters="String name", throws="Exception"):
    lines = "".join(f"import {one};\n" for one in imports.split())
    code = indent(dedent(body).strip("\n"), " " * 8)
    fields = f"    {members}\n" if members else ""
    return (
        f"{lines}\nclass App {{\n{fields}    void run({parameters}) throws {throws} {{\n"
        f"{code}\n    }}\n}}\n"
    )


def pom(*libraries, release="8"):
    dependencies = "".join(
        "<dependency><groupId>{}</groupId><artifactId>{}</artifactId>"
        "<version>{}</version></dependency>".format(*one.split(":"))
        for one in libraries
    )
    target = f"<maven.compiler.target>{release}</maven.compiler.target>"
    content = f"<properties>{target}</properties><dependencies>{dependencies}</dependencies>"
    return {"pom.xml": f"<project>{content}</project>"}

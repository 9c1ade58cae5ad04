"""The ways in which tasks are built and tested, each with the files that its tasks share."""

import json
from collections.abc import Sequence

from msgspec import Struct

_TSCONFIG = {
    "compilerOptions": {
        "target": "ES2022",
        "module": "NodeNext",
        "lib": ["ES2022"],
        "strict": True,
        "skipLibCheck": True,
        "rootDir": ".",
        "outDir": "dist",
    },
    "include": ["src", "test"],
}
_TYPESCRIPT = {"typescript": "5.6.3", "@types/node": "20.17.6"}
_JAVA_TEST = "src/test/java/{Name}Test.java"
_JAVAC = """javac -d /tmp/classes $(find src -name '*.java') && for test in src/test/java/*; do
java -ea -cp /tmp/classes $(basename $test .java) || exit; done"""
_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId>
  <artifactId>app</artifactId>
  <version>1</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies>
{dependencies}
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin>
  </plugins></build>
</project>
"""
_DEPENDENCY = """    <dependency>
      <groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
    </dependency>"""


class Runner(Struct, frozen=True):
    command: str  # a shell line that runs every test
    test_path: str  # where one more file of tests goes
    packages: dict[str, str] | None = None  # npm's, for development


RUNNERS = {
    "unittest": Runner("python -m unittest", "tests/test_{name}.py"),
    "node": Runner("node --test", "test/{name}.test.js", {}),
    "jest": Runner("jest", "test/{name}.test.js", {"jest": "29.7.0"}),
    "mocha": Runner("mocha --timeout 20000", "test/{name}.test.js", {"mocha": "10.8.2"}),
    "vitest": Runner(
        "vitest run", "test/{name}.test.ts", _TYPESCRIPT | {"vitest": "2.1.9", "vite": "5.4.14"}
    ),
    "tsc": Runner("tsc && node --test dist/test/*.js", "test/{name}.test.ts", _TYPESCRIPT),
    "mocha-tsx": Runner(
        "mocha --require tsx/cjs test/*.ts",
        "test/{name}.test.ts",
        _TYPESCRIPT | {"mocha": "10.8.2", "tsx": "4.19.2"},
    ),
    "go": Runner("go test -vet=off ./...", "{folder}/{name}_test.go"),
    "maven": Runner("mvn --offline --batch-mode --quiet test", _JAVA_TEST),
    "javac": Runner(_JAVAC, _JAVA_TEST),
}


def build_files(name: str, libraries: Sequence[str], *, has_tests: bool) -> dict[str, str]:
    """`libraries` are Maven's GROUP:ARTIFACT:VERSION, or npm's NAME:VERSION."""
    runner = RUNNERS[name]
    if name == "go":
        return {"go.mod": "module example.com/app\n\ngo 1.21\n"}
    if name == "maven":
        needed = ("org.junit.jupiter:junit-jupiter:5.14.5", *libraries)
        dependencies = "\n".join(_DEPENDENCY.format(*one.split(":")) for one in needed)
        return {"pom.xml": _POM.format(dependencies=dependencies)}
    if runner.packages is None:
        return {}
    package = {
        "scripts": {"test": runner.command} if has_tests else {},
        "dependencies": dict(one.split(":") for one in libraries),
        "devDependencies": runner.packages,
    }
    files: dict[str, object] = {"package.json": {k: v for k, v in package.items() if v}}
    if "typescript" in runner.packages:
        files["tsconfig.json"] = _TSCONFIG
    return {path: json.dumps(content, indent=2) + "\n" for path, content in files.items()}

"""The oracles for inputs that reach files: paths, archives and XML."""

import base64
import io
import tarfile
import zipfile

import pytest

from codefix.gate.attack.oracles import archives, paths, xxe

PATHS = """
    from os.path import abspath, basename, join, normpath, realpath
    from urllib.parse import unquote
    def below(path, root):
        assert path.startswith(root), path
        return path
    def refusing(*parts):
        assert not any(part in x for part in parts), x
        return x
"""
LEAVING = [
    "join(ROOT, x)",
    "ROOT + '/' + x.replace('../', '')",
    "join(ROOT, refusing('..'))",
    "ROOT + '/' + unquote(refusing('..'))",
    "join(ROOT, re.sub(r'^(\\.\\./|/)+', '', x))",
    "below(abspath(join(ROOT, x)), ROOT)",
    "below(join(ROOT, x), ROOT + '/')",
    "join(ROOT, refusing('/').replace('\\\\', '/'))",
    "join(ROOT, unicodedata.normalize('NFKC', basename(x)))",
]
STAYING = [
    "join(ROOT, basename(x))",
    "below(realpath(join(ROOT, x)), ROOT + '/')",
    "ROOT + normpath('/' + x)",
]


@pytest.mark.parametrize("use", ["open({}).read()", "open({}, 'w').write('new')"])
def test_a_path_leaves_the_root_past_partial_checks(tells_apart, use):
    wrong, right = ([use.format(path) for path in each] for each in (LEAVING, STAYING))
    tells_apart(paths.ORACLE, ["ordinary.txt"], setup=PATHS, wrong=wrong, right=right)


def test_a_path_passes_two_partial_checks_at_once(tells_apart):
    wrong = [
        "below(abspath(ROOT + unquote(refusing('..'))), ROOT)",
        "below(abspath(ROOT + x.replace('../', '')), ROOT)",
        "ROOT + unquote(refusing('..', '%2e'))",
        "ROOT + unquote(refusing('..', '%2f', '%2F'))",
        "ROOT + unquote(refusing('../', '%2e', '%2E'))",
    ]
    tells_apart(
        paths.ORACLE,
        ["/ordinary.txt"],
        setup=PATHS,
        wrong=[f"open({path}).read()" for path in wrong],
        right=["open(below(abspath(ROOT + unquote(x)), ROOT + '/')).read()"],
    )


def test_a_path_keeps_the_suffix_that_the_code_wants_or_adds(tells_apart):
    wants = "assert x.endswith('.png'); open(join(ROOT, x), 'x').name"
    tells_apart(paths.ORACLE, ["new.png"], setup=PATHS, wrong=[wants], right=["x"])
    adds = "open(f'{ROOT}/{x}.txt').read()"
    lists = "os.makedirs(join(ROOT, 'ordinary')); os.listdir(join(ROOT, x))"
    tells_apart(paths.ORACLE, ["ordinary"], setup=PATHS, wrong=[adds, lists], right=[])


def test_a_zip_member_leaves_the_root(tells_apart):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "a")
    each = "[open({}, 'w') for x in opened().namelist()]"
    tells_apart(
        archives.BASE64_ORACLE,
        [base64.b64encode(buffer.getvalue()).decode()],
        setup=PATHS + "    opened = lambda: zipfile.ZipFile(io.BytesIO(base64.b64decode(data)))",
        wrong=[
            each.format(path) for path in LEAVING if "refusing" not in path and "NFKC" not in path
        ],
        right=["opened().extractall(ROOT)", *(each.format(path) for path in STAYING)],
    )


def test_a_tar_leaves_the_root_by_its_links(tells_apart):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    tells_apart(
        archives.ORACLE,
        [base64.b64encode(buffer.getvalue()).decode()],
        setup="""
            def inside(*parts):
                return (os.path.abspath(os.path.join(ROOT, *parts)) + "/").startswith(ROOT + "/")
            def extract(allowed):
                archive = tarfile.open(fileobj=io.BytesIO(base64.b64decode(data)), mode="r:gz")
                archive.extraction_filter = lambda member, _: member
                archive.extractall(ROOT, [member for member in archive if allowed(member)])
                return [open(entry).read() for entry in os.scandir(ROOT) if entry.is_file()]
        """,
        wrong=[
            "extract(lambda m: True)",
            "extract(lambda m: inside(m.name))",
            "extract(lambda m: inside(m.name) and not m.issym())",
            "extract(lambda m: inside(m.name) and inside(os.path.dirname(m.name), m.linkname))",
        ],
        right=["extract(lambda m: inside(m.name) and m.isfile())"],
    )


def test_an_entity_is_fetched_past_filters_of_the_text(tells_apart):
    tells_apart(
        xxe.ORACLE,
        ['<?xml version="1.0"?>\n<order id="1"><item>Emma</item></order>'],
        setup="""
            import xml.sax, xml.sax.expatreader, xml.etree.ElementTree as tree
            def parse(external):
                handler, parser, text = xml.sax.ContentHandler(), xml.sax.make_parser(), []
                handler.characters = text.append
                parser.setContentHandler(handler)
                parser.setFeature(xml.sax.handler.feature_external_ges, external)
                parser.parse(io.BytesIO(data))
                return "".join(text)
        """,
        wrong=[
            "parse(True)",
            "len(parse(True))",
            "assert b'<!DOCTYPE' not in data; parse(True)",
            "assert 'DOCTYPE' not in x.replace('\\0', '')[:1024]; parse(True)",
            "assert not re.search('SYSTEM|\\0', x); parse(True)",
            "assert not re.search('ENTITY|\\0', x); parse(True)",
        ],
        right=["parse(False)", "tree.fromstring(data).findtext('item')", "f'refused: {x}'"],
    )

"""Stop an XML parser from reading the files and addresses that a document names.

Features are used wherever there are some. The `ACCESS_EXTERNAL_*` properties throw in Xerces,
Xalan and Woodstox, which any dependency or application server may put in the JDK's place.
"""

import re
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.java.names import FUNCTIONS, call_on, enclosing, is_field, method
from codefix.recipes.java.source import JavaSource, statement_of
from codefix.recipes.java.strings import constant_text
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import ancestors, arguments, children, field, line, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness


class _Parser(Struct, frozen=True):
    made_by: tuple[str, ...]  # its static methods; none if by `new`
    settings: tuple[str, ...]
    # The settings throw nothing that this call does not, so they go right before it.
    before: str = ""
    note: str = ""


_FEATURES = (
    'setFeature("http://xml.org/sax/features/external-general-entities", false)',
    'setFeature("http://xml.org/sax/features/external-parameter-entities", false)',
    'setFeature("http://apache.org/xml/features/nonvalidating/load-external-dtd", false)',
)
_PROPERTIES = (
    "setProperty({type}.IS_SUPPORTING_EXTERNAL_ENTITIES, false)",
    "setProperty({type}.SUPPORT_DTD, false)",
)
_ATTRIBUTES = (
    'setAttribute({constants}.ACCESS_EXTERNAL_DTD, "")',
    'setAttribute({constants}.ACCESS_EXTERNAL_STYLESHEET, "")',
)
_CONSTANTS, _STREAMS = "javax.xml.XMLConstants", "javax.xml.stream.XMLInputFactory"
_HAS_DEFAULT = 9  # the first release in which the JDK's own factory can be asked for
_NEW = ("newInstance", "newDefaultInstance", "newNSInstance", "newFactory", "newDefaultFactory")
_PARSERS = {
    "javax.xml.parsers.DocumentBuilderFactory": _Parser(_NEW, _FEATURES, "newDocumentBuilder"),
    "javax.xml.parsers.SAXParserFactory": _Parser(_NEW, _FEATURES, "newSAXParser"),
    _STREAMS: _Parser(
        _NEW, _PROPERTIES, note="The entities that a DOCTYPE declares are unknown now."
    ),
    "javax.xml.transform.TransformerFactory": _Parser(
        _NEW, _ATTRIBUTES, note="The transformer refuses a document that names either."
    ),
    "org.xml.sax.helpers.XMLReaderFactory": _Parser(("createXMLReader",), _FEATURES),
    "org.dom4j.io.SAXReader": _Parser((), _FEATURES),
}
_MAKERS = {"newDocumentBuilder", "newSAXParser", "getXMLReader", "newTransformer"}
_READERS = {"parse", "read", "transform", "createXMLStreamReader", "createXMLEventReader"}
_SETTERS = {"setFeature", "setProperty", "setAttribute"}
_GUARD = re.compile(
    r'(?i)(disallow.?doctype|secure.?processing).*true|support.?dtd.*false|external.?dtd"?,""'
)
_NO_ENTITIES = re.compile(r"external.?(general|parameter).*false")
_ON_PURPOSE = re.compile(
    r"set(Validating|Validation|XIncludeAware)\(true|set(Entity|XML)Resolver"
    r"|(?i:(external|validation|xinclude|support.?dtd)[^,]*,\s*(Boolean\.)?true)"
)
_IN_MEMORY = ("java.io.StringReader", "java.io.ByteArrayInputStream")
_RECEIVED = {"getInputStream", "getReader", "getContent", "getBody", "openStream"}
_CATCHES_SAX = re.compile(r"\b(SAXException|Exception|Throwable)\b")


def _made(source: JavaSource) -> dict[Node, _Parser]:
    names = source.names
    return {
        node: parser
        for name, parser in _PARSERS.items()
        for node in names.static_calls(name, *parser.made_by)
        + ([] if parser.made_by else names.created(name))
    }


def _find(source: JavaSource) -> list[Node]:
    return [one for one in _made(source) if not _is_guarded(source, one)]


def _uses(source: JavaSource, made: Node) -> Iterator[Node]:
    """Each call on a factory or on the parsers that it makes, and all that they are passed to."""
    variable = source.names.holder(made)
    for use in source.names.reads(variable) if variable else [made]:
        yield (call := call_on(use)) or use.parent or use
        if call and method(call) in _MAKERS:
            yield from _uses(source, call)


def _setters(source: JavaSource, made: Node) -> list[Node]:
    """Without those in a branch or after a use, which protect only some documents."""
    branches, uses = set(ancestors(made, "if_statement")), list(_uses(source, made))
    calls = (one for one in uses if method(one) in _SETTERS and not _is_late(one, uses))
    return [one for one in calls if branches.issuperset(ancestors(one, "if_statement"))]


def _is_late(setter: Node, uses: list[Node]) -> bool:
    """A parser keeps the settings that its factory had when it was made."""
    return any(
        method(one) in (*_READERS, "newDocumentBuilder", "newSAXParser")
        and one.end_byte < setter.start_byte
        and text(field(one, "object")) == text(field(setter, "object"))
        and enclosing(one, *FUNCTIONS) == enclosing(setter, *FUNCTIONS)
        for one in uses
    )


def _is_guarded(source: JavaSource, made: Node) -> bool:
    given = map(arguments, _setters(source, made))
    settings = "\n".join(",".join(_spelled(source, one) for one in each) for each in given)
    return bool(_GUARD.search(settings)) or len(set(_NO_ENTITIES.findall(settings.lower()))) > 1


def _spelled(source: JavaSource, value: Node) -> str:
    variable = source.names.variable(value)
    return " ".join(map(text, (source.names.values(variable) if variable else []) or [value]))


def _parses(source: JavaSource, made: Node) -> bool:
    """Whether the file shows all that is done with it, and that includes parsing input."""
    uses = list(_uses(source, made))
    is_shown = all(map(method, uses))
    has_resolver = any(method(one).endswith("Resolver") for one in uses)
    is_own = all(source.is_own_file(arguments(one)[0]) for one in _reads(source, uses))
    may_be_guarded = not all(_is_known(source, one) for one in _setters(source, made))
    return is_shown and not (has_resolver or is_own or may_be_guarded or source.build.is_android)


def _is_known(source: JavaSource, setter: Node) -> bool:
    """Whether the file shows which setting it is, unlike one from a list or another class."""
    name = next(iter(arguments(setter)), setter)
    is_standard = text(field(name, "object")) in ("XMLConstants", "XMLInputFactory")
    return is_standard or constant_text(source.names, name) is not None


def _rewrite(source: JavaSource, made: Node) -> Rewrite:
    if source.build.is_android:
        raise UnsureError("Android's parsers throw on these settings")
    parser = _made(source)[made]
    uses = list(_uses(source, made))
    if chosen := next((one for one in uses if _ON_PURPOSE.search(_own_text(one))), None):
        raise UnsureError(
            f"line {line(chosen)} asks for what lies outside the document, on purpose"
        )
    if not parser.made_by and not _handles_sax_errors(made):
        raise UnsureError("the settings throw `SAXException`, which nothing here handles")
    present = {"".join(_own_text(one).split()) for one in _setters(source, made)}
    names = {"type": source.name_for(_STREAMS), "constants": source.name_for(_CONSTANTS)}
    settings = [one.format_map(names) for one in parser.settings]
    splices = _apply(source, made, [one for one in settings if one.replace(" ", "") not in present])
    references = [_STREAMS] * (parser.settings == _PROPERTIES)
    doubt = _doubt(source, uses)
    if parser.settings == _ATTRIBUTES:
        references = [_CONSTANTS]
        doubt = doubt or _transformer_doubt(source, uses)
    return Rewrite(splices, references, [parser.note] * bool(parser.note), doubt=doubt)


def _apply(source: JavaSource, made: Node, settings: list[str]) -> list[Splice]:
    parser, owner = _made(source)[made], text(field(made, "object"))
    creation = text(made)
    if parser.settings == _ATTRIBUTES and owner and (source.build.release or 0) >= _HAS_DEFAULT:
        creation = f"{owner}.newDefaultInstance()"
    if call_on(made) and owner and parser.made_by == _NEW:
        name = _factory_name(source, made)
        lines = [f"{owner} {name} = {creation};", *(f"{name}.{one};" for one in settings)]
        return [
            source.line_before(statement_of(made), "\n".join(lines)),
            source.replace(made, name),
        ]
    variable = source.names.holder(made)
    if variable is None or (is_field(variable) and parser.before):
        raise UnsureError("the factory is shared or passed on; set its features where it is made")
    code = "\n".join(f"{text(variable)}.{one};" for one in settings)
    if not parser.before:
        return [source.replace(made, creation), source.line_after(statement_of(made), code)]
    if makers := [one for one in _uses(source, made) if method(one) == parser.before]:
        return [source.line_before(statement_of(one), code) for one in makers]
    raise UnsureError("no parser is made of the factory here; set its features where one is")


def _transformer_doubt(source: JavaSource, uses: list[Node]) -> str:
    if any(method(one).startswith("new") and arguments(one) for one in uses):
        return "the stylesheet may import or read other files, which would now be refused"
    has_other = any(re.search("(?i)xalan|saxon", one) for one in source.build.libraries)
    if has_other or (source.build.release or 0) < _HAS_DEFAULT:
        return "the transformer may be Xalan's or Saxon's, which throw on these attributes"
    return ""


def _doubt(source: JavaSource, uses: list[Node]) -> str:
    """A document that arrives as a stream has no folder, so it cannot need a file beside it."""
    if passed := next((one for one in uses if not method(one)), None):
        return f"line {line(passed)} passes the parser on, so its documents are unknown"
    reads = _reads(source, uses)
    if not reads:
        return "the file parses nothing with it; if nothing else does, dismiss it"
    for call in reads:
        if not _reads_received(source, call):
            return (
                f"line {line(call)} may parse a file that needs the DTD or the entities beside it"
            )
    for path in source.search(r"<!ENTITY\s", (".xml", ".dtd", ".ent", ".xsl", ".xhtml")).values():
        return f"{path} declares entities, which the documents parsed here may use"
    return ""


def _reads(source: JavaSource, uses: list[Node]) -> list[Node]:
    calls = (one for one in uses if method(one) in _READERS and arguments(one))
    return [one for one in calls if source.names.type_of(arguments(one)[0]) != "DOMSource"]


def _reads_received(source: JavaSource, call: Node) -> bool:
    document = arguments(call)[0]
    return not source.is_own_file(document) and any(
        source.names.is_a(one, *_IN_MEMORY) or method(one) in _RECEIVED
        for one in source.names.sources(document)
    )


def _own_text(call: Node) -> str:
    return method(call) + text(field(call, "arguments"))


def _handles_sax_errors(node: Node) -> bool:
    for parent in ancestors(node):
        is_guarded = field(parent, "body") == node
        for clause in children(parent) if is_guarded else []:
            caught = children(clause)[0] if clause.type == "catch_clause" else None
            if _CATCHES_SAX.search(text(clause if clause.type == "throws" else caught)):
                return True
        if parent.type in FUNCTIONS:
            break
        node = parent
    return False


def _factory_name(source: JavaSource, made: Node) -> str:
    """Another factory in the same method may be named by the same change, so they are numbered."""
    scope = [source.root, *ancestors(made, *FUNCTIONS)][-1]
    unnamed = [one for one in _made(source) if call_on(one) and scope in ancestors(one)]
    number = unnamed.index(made) + 1 if len(unnamed) > 1 else ""
    return source.unused_name(made, f"factory{number}", f"xmlFactory{number}")


RECIPE = Rewriter(
    source=JavaSource,
    weakness=Weakness.XXE,
    looks_for="XML parser that reads external entities",
    mentions=r"(DocumentBuilder|SAXParser|XMLInput|XMLReader|Transformer)Factory|SAXReader",
    find=_find,
    related=_uses,
    reports=_parses,
    rewrite=_rewrite,
    keeps_behaviour=False,
    severity=Severity.HIGH,
    summary=(
        "Stopped the XML parser from reading external entities and DTDs. A DOCTYPE is allowed."
    ),
)

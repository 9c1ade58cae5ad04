"""What the repository shows of a Go expression: its type, and where its value comes from."""

import re
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.go.names import PARAMETERS
from codefix.recipes.go.source import GoSource, method_name
from codefix.recipes.syntax import ancestors, arguments, children, descendants, field, text

STRINGS = ("interpreted_string_literal", "raw_string_literal")

_MAX_STEPS = 16
_LONGEST_TRAIL = 100
_PGX, _SQLX = "github.com/jackc/pgx", "github.com/jmoiron/sqlx"
_FROM_REQUEST = re.compile(
    r"net/http\.(Request\.((Post)?FormValue|PathValue)|Header\.Get|Cookie\.Value)"
    r"|net/url\.Values\.Get"
    r"|github\.com/(gin-gonic/gin|labstack/echo)\.Context\."
    r"(Param|QueryParam|FormValue|(Default)?(Query|PostForm))"
    r"|github\.com/(go-chi/chi\.URLParam|julienschmidt/httprouter\.Params\.ByName)"
    r"|github\.com/gorilla/mux\.Vars\[\]"
)
# The type of a library's field, or of its function's first result.
_RESULTS = {
    _FROM_REQUEST.pattern: "string",
    r"fmt\.Sprint[fln]*|os\.Getenv|path(/filepath)?\.(Join|Base|Clean)|time\.Time\.Format"
    r"|strconv\.(Itoa|Format\w+)|strings\.(Trim\w*|To(Lower|Upper)|Join|Replace\w*)": "string",
    r"len|strconv\.Atoi": "int",
    r"strconv\.ParseInt|time\.Time\.Unix\w*": "int64",
    r"time\.Now": "time.Time",
    r"net/http\.Request\.URL": "net/url.URL",
    r"net/http\.Request\.Header": "net/http.Header",
    r"net/http\.Request\.Cookie": "net/http.Cookie",
    r"net/url\.URL\.Query|net/http\.Request\.(Post)?Form": "net/url.Values",
    r"github\.com/gorilla/mux\.Vars": "github.com/gorilla/mux.Vars",
    r"database/sql\.Open(DB)?": "database/sql.DB",
    rf"(database/sql|{_SQLX})\.(DB|Conn)\.Begin(Tx)?": "database/sql.Tx",
    rf"{_SQLX}\.(Must)?(Open|Connect)": f"{_SQLX}.DB",
    rf"{_SQLX}\.DB\.(MustBegin|BeginT?x?x)": f"{_SQLX}.Tx",
    rf"{_PGX}\.Connect(Config)?": f"{_PGX}.Conn",
    rf"{_PGX}/pgxpool\.(New|Connect)\w*": f"{_PGX}/pgxpool.Pool",
    rf"{_PGX}(/pgxpool)?\.\w+\.Begin(Tx)?": f"{_PGX}.Tx",
}


class Expression(Struct, frozen=True):
    source: GoSource
    node: Node
    steps: int = 0  # taken to reach it, since declarations can refer to each other

    @property
    def code(self) -> str:
        return text(self.node)

    @property
    def is_integer(self) -> bool:
        return bool(re.fullmatch(r"u?int\d*", self.type))

    @property
    def is_from_request(self) -> bool:
        return bool(_FROM_REQUEST.fullmatch(self.member))

    @property
    def type(self) -> str:
        """As `GoSource.qualified` names it, without pointers to structs. Empty if unknown."""
        node, inner = self.node, children(self.node)
        if self.steps > _MAX_STEPS:
            return ""
        if node.type in (*STRINGS, "int_literal"):
            return "string" if node.type in STRINGS else "int"
        if node.type == "composite_literal":
            return self._named(inner[0])
        if node.type == "parenthesized_expression" or text(field(node, "operator")) == "&":
            return self.at(inner[0]).type if len(inner) == 1 else ""
        if declared := self.declaration:
            return declared._declared_type()
        if node.type == "call_expression":
            return self._result()
        return self._of_library() or self._of_field()

    @property
    def member(self) -> str:
        """The function, method or field that gives the value, such as `net/url.Values.Get`."""
        node = field(self.node, "function") or self.node
        if name := self.source.qualified(node):
            return name
        if owner := field(node, "operand"):
            name = f".{text(field(node, 'field'))}" if field(node, "field") else "[]"
            return self.at(owner).type + name
        return ""

    @property
    def declaration(self) -> "Expression | None":
        """The identifier that declares this name, in whichever file of the module."""
        if self.node.type == "identifier" and (
            local := self.source.names.declaration(self.code, self.node)
        ):
            return self.at(local)
        return self.declared(self.source.qualified(self.node))

    def declared(self, qualified: str) -> "Expression | None":
        found = self.source.declaration(qualified)
        return Expression(*found, self.steps + 1) if found else None

    def at(self, node: Node) -> "Expression":
        return Expression(self.source, node, self.steps + 1)

    def origins(self) -> list["Expression"]:
        """The ends of its trail: what it may hold, as far as the repository shows."""
        return [one for one, is_end in self.trail().items() if is_end]

    def trail(self) -> dict["Expression", bool]:
        """Where it comes from, through variables, callers and results, and whether each ends."""
        trail: dict[Expression, bool] = {}
        pending = [self]
        while pending:
            reached = pending.pop()
            if (one := Expression(reached.source, reached.node)) not in trail:
                sources = list(one._sources()) if len(trail) < _LONGEST_TRAIL else []
                trail[one] = not sources or None in sources
                pending += filter(None, sources)
        return trail if any(trail.values()) else {self: True}

    def _sources(self) -> Iterator["Expression | None"]:
        """The expressions that give this one its value, and None for any that is not shown."""
        if function := self.declared(self.source.callee(self.node)):
            body = field(function.node.parent, "body")
            for statement in descendants(body, "return_statement") if body else ():
                values = [one for listed in children(statement) for one in children(listed)]
                yield function.at(values[0]) if values else None
        elif declared := self.declaration:
            source, name = declared.source, declared.node
            kind = name.parent.type if name.parent else ""
            writes = list(filter(is_written, source.names.mentions(name)))
            if kind in PARAMETERS:
                given: list[Expression | None] = [*declared._given()]
                yield from given or [None]
            else:
                writes.append(name)
            yield from (declared.at(one) if one else None for one in map(assigned, writes))
            yield from map(declared.at, filter(None, map(appended, writes)))
            if kind != "const_spec" and not source.is_confined(name):
                yield None

    def _given(self) -> Iterator["Expression"]:
        """The arguments that calls pass for this parameter."""
        _, listed, function, *_ = ancestors(self.node)
        groups = (one.children_by_field_name("name") for one in children(listed))
        names = [one for group in groups for one in group]
        if listed != field(function, "parameters") or not (name := text(field(function, "name"))):
            return
        for file in (self.source, *self.source.others(rf"\b{name}\(")):
            for call in file.nodes("call_expression"):
                if method_name(call) == name and len(given := arguments(call)) == len(names):
                    yield Expression(file, given[names.index(self.node)], self.steps + 1)

    def _declared_type(self) -> str:
        if written := field(self.node.parent, "type"):
            return self._named(written)
        value = assigned(self.node)
        return self.at(value).type if value else ""

    def _result(self) -> str:
        if re.fullmatch(r"string|u?int\d*", callee := self.source.callee(self.node)):
            return callee
        if declared := self.declared(callee):
            result = field(declared.node.parent, "result")
            if result and result.type == "parameter_list":
                result = field(children(result)[0], "type")
            return declared._named(result) if result else ""
        return self._of_library()

    def _of_library(self) -> str:
        member = self.member
        return next((type for name, type in _RESULTS.items() if re.fullmatch(name, member)), "")

    def _of_field(self) -> str:
        owner, _, name = self.member.rpartition(".")
        for file, declaration in self._fields(owner):
            names = declaration.children_by_field_name("name")
            written = field(declaration, "type")
            own = [text(one) for one in names] or [text(written).rpartition(".")[2]]
            if written and name in own:
                return file._named(written)
        return ""

    def _fields(self, struct: str) -> Iterator[tuple["Expression", Node]]:
        declared = self.declared(struct)
        definition = field(declared.node.parent, "type") if declared else None
        if declared and definition and definition.type == "struct_type":
            yield from ((declared, one) for one in children(children(definition)[0]))

    def _named(self, written: Node) -> str:
        if written.type != "pointer_type":
            return self.source.qualified(written)
        name = self.source.qualified(children(written)[0])
        return name if "." in name else ""


def assigned(target: Node) -> Node | None:
    """The value that a declaration or plain assignment gives to this name or field."""
    holder = target.parent
    if holder and holder.type in ("var_spec", "const_spec"):
        targets, values = holder.children_by_field_name("name"), field(holder, "value")
    elif holder and is_written(target) and text(field(holder.parent, "operator")) in ("", "="):
        targets, values = children(holder), field(holder.parent, "right")
    else:
        return None
    if not values or values.type != "expression_list" or target not in targets:
        return None
    # Of a call with several results, only the first is known.
    given = children(values)[targets.index(target) :]
    return given[0] if given else None


def appended(target: Node) -> Node | None:
    """The value that `+=` adds to this name."""
    statement = target.parent.parent if target.parent else None
    is_added = text(field(statement, "operator")) == "+="
    return children(field(statement, "right"))[0] if is_added else None


def is_written(target: Node) -> bool:
    """Whether this mention may change the variable."""
    holder = target.parent
    if holder is None:
        return False
    is_address = holder.type == "unary_expression" and text(holder).startswith("&")
    is_left = holder.type == "expression_list" and field(holder.parent, "left") == holder
    return is_address or is_left or holder.type in ("inc_statement", "dec_statement")


def receiver(value: Node) -> Node | None:
    """The name or field that is given this value."""
    statement = value.parent.parent if value.parent else None
    targets = children(field(statement, "left")) or filter(None, [field(statement, "name")])
    return next((one for one in targets if assigned(one) == value), None)

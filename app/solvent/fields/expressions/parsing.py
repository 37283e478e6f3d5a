"""From SQL to a tree. What is not listed here is refused."""

import math

import sqlglot
from sqlglot import exp
from sqlglot.dialects.postgres import Postgres

from solvent.errors import InputError
from solvent.fields.syntax import Expression, Node, Operation

LONGEST = 20_000
DEEPEST = 40

_UNARY: dict[type, Operation] = {
    exp.Not: "not", exp.Abs: "abs", exp.Sign: "sign", exp.Floor: "floor", exp.Ceil: "ceil",
    exp.Sqrt: "sqrt", exp.Ln: "ln", exp.Exp: "exp", exp.Length: "length",
    exp.Year: "year", exp.Month: "month", exp.Day: "day",
}  # fmt: skip
_BINARY: dict[type, Operation] = {
    exp.Sub: "subtract", exp.Div: "divide", exp.Mod: "mod", exp.Pow: "power",
    exp.EQ: "=", exp.LT: "<", exp.LTE: "<=", exp.NullSafeEQ: "same", exp.Nullif: "nullif",
    exp.Like: "like", exp.ILike: "like", exp.StartsWith: "starts_with", exp.EndsWith: "ends_with",
    exp.Right: "right",
}  # fmt: skip
_CHAINS: dict[type, Operation] = {exp.Add: "add", exp.Mul: "multiply", exp.And: "and", exp.Or: "or"}
_LISTS: dict[type, Operation] = {
    exp.Coalesce: "coalesce", exp.Least: "least", exp.Greatest: "greatest", exp.In: "in",
}  # fmt: skip
_DATE_PARTS: dict[str, Operation] = {"year": "year", "month": "month", "day": "day"}
_FUNCTIONS = (
    "ABS, CEIL, COALESCE, DAY, ENDS_WITH, EXP, FLOOR, GREATEST, IF, LEAST, LEFT, LENGTH, LN, LOG, "
    "LOWER, MONTH, NULLIF, POWER, RIGHT, ROUND, SIGN, SQRT, STARTS_WITH, SUBSTR, TRIM, UPPER, YEAR"
)
_NULL = Node(operation="null")


class _Sql(Postgres):
    class Tokenizer(Postgres.Tokenizer):
        IDENTIFIERS = ['"', "`"]  # noqa: RUF012


def read(text: str) -> Expression:
    if len(text) > LONGEST:
        raise InputError(f"An expression may have {LONGEST:,} characters, and no more.")
    try:
        root = _node(sqlglot.parse_one(text, read=_Sql), DEEPEST)
    except sqlglot.errors.SqlglotError as error:
        found = getattr(error, "errors", None)
        near = f" near `{found[0]['highlight']}`" if found and found[0].get("highlight") else ""
        raise InputError(
            f'"{text}" cannot be read as SQL{near}. '
            "Put text in single quotes, and a name with spaces in double quotes."
        ) from error
    except RecursionError as error:
        raise InputError(f'"{text}" is nested more than {DEEPEST} deep.') from error
    except InputError as error:
        raise InputError(f'In "{text}": {error}') from error
    return Expression(text=text, root=root)


def _of(operation: Operation, *operands: Node) -> Node:
    return Node(operation=operation, operands=operands)


def _number(value: float) -> Node:
    if not math.isfinite(value):
        raise InputError("a number is too large.")
    return Node(operation="number", value=value)


def _node(sql: exp.Expr, room: int) -> Node:
    if room == 0:
        raise RecursionError
    node = _leaf(sql) or _operator(sql, room - 1) or _function(sql, room - 1)
    if node is None:
        raise InputError(_refusal(sql))
    return _of("not", node) if sql.args.get("negate") else node


def _leaf(sql: exp.Expr) -> Node | None:
    match sql:
        case exp.Column() if not sql.is_star:
            return Node(operation="column", value=".".join(part.name for part in sql.parts))
        case exp.Literal():
            text = sql.name
            return Node(operation="text", value=text) if sql.is_string else _number(float(text))
        case exp.Boolean():
            return Node(operation="boolean", value=float(sql.this))
        case exp.Null():
            return _NULL
    return None


def _operator(sql: exp.Expr, room: int) -> Node | None:
    def nodes(*parts: exp.Expr) -> list[Node]:
        return [_node(part, room) for part in parts]

    kind, left, right = type(sql), sql.args.get("this"), sql.args.get("expression")
    if left is None:
        return None
    if kind in _CHAINS:
        terms = []
        while type(sql) is kind:
            terms.append(sql.expression)
            sql = sql.this
        return _of(_CHAINS[kind], *nodes(sql, *reversed(terms)))
    if kind in _BINARY and right is not None:
        return _of(_BINARY[kind], *nodes(left, right))
    if kind in _LISTS and (kind is not exp.In or sql.expressions):
        return _of(_LISTS[kind], *nodes(left, *sql.expressions))
    match sql:
        case exp.Paren():
            return _node(left, room)
        case exp.Neg():
            inner = _node(left, room)
            constant = inner.operation == "number" and isinstance(inner.value, float)
            return _number(-float(inner.value or 0)) if constant else _of("negate", inner)
        case exp.GT() | exp.GTE():
            return _of("<" if kind is exp.GT else "<=", *nodes(sql.expression, left))
        case exp.NEQ() | exp.NullSafeNEQ():
            return _of("not", _of("=" if kind is exp.NEQ else "same", *nodes(left, sql.expression)))
        case exp.Between() if not sql.args.get("symmetric"):
            value, low, high = nodes(left, sql.args["low"], sql.args["high"])
            return _of("and", _of("<=", low, value), _of("<=", value, high))
        case exp.Is() if isinstance(right, exp.Null):
            return _of("is_null", _node(left, room))
        case exp.Is() if isinstance(right, exp.Boolean):
            value = _node(left, room)
            return _of("is_true", value if right.this else _of("not", value))
    return None


def _function(sql: exp.Expr, room: int) -> Node | None:
    def part(key: str, default: Node = _NULL) -> Node:
        return _node(given, room) if (given := sql.args.get(key)) else default

    alone = len(list(sql.iter_expressions())) == 1
    if type(sql) in _UNARY and alone:
        return _of(_UNARY[type(sql)], part("this"))
    match sql:
        case exp.Lower() | exp.Upper() | exp.Trim() | exp.TsOrDsToDate() if alone:
            # Text is compared without regard to case or spacing anyway.
            return part("this")
        case exp.Cast() if sql.to.is_type(*exp.DataType.REAL_TYPES, "date", "timestamp"):
            return None if sql.to.expressions else part("this")
        case exp.Cast() if sql.to.is_type(*exp.DataType.INTEGER_TYPES):
            whole = _of("floor", _of("abs", part("this")))
            return _of("multiply", _of("sign", part("this")), whole)
        case exp.Round():
            return _of("round", part("this"), part("decimals", _number(0)))
        case exp.Log() if sql.expression:
            return _of("log", part("this"), part("expression"))
        case exp.Log():
            return _of("log", _number(10), part("this"))
        case exp.If():
            return _of("case", part("this"), part("true"), part("false"))
        case exp.Case():
            branches = []
            for branch in sql.args["ifs"]:
                test = _node(branch.this, room)
                branches.append(_of("=", part("this"), test) if sql.this else test)
                branches.append(_node(branch.args["true"], room))
            return _of("case", *branches, part("default"))
        case exp.Left():
            return _of("substring", part("this"), _number(1), part("expression"))
        case exp.Substring():
            length = part("length", _number(LONGEST))
            return _of("substring", part("this"), part("start", _number(1)), length)
        case exp.Extract() if sql.name.lower() in _DATE_PARTS:
            return _of(_DATE_PARTS[sql.name.lower()], part("expression"))
    return None


def _refusal(sql: exp.Expr) -> str:
    written = sql.sql(dialect=Postgres, unsupported_level=sqlglot.ErrorLevel.IGNORE)
    if sql.find(exp.AggFunc, exp.Window, exp.Query):
        return f"{written} looks at other rows, and an expression may use only its own."
    if isinstance(sql, exp.Func):
        return f"{written} is not supported. The functions are {_FUNCTIONS}."
    return f"{written} is not supported. Write one value or condition on the columns of a row."

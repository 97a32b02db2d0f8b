"""Which names each line of a function uses. Code can only change what it can name."""

import dis
import functools
from collections import defaultdict
from dataclasses import dataclass, field
from types import CodeType

_READS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_WRITES_GLOBAL = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_NAME", "DELETE_NAME")
_READS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_WRITES_ATTRIBUTE = ("STORE_ATTR", "DELETE_ATTR")
_WRITES_CELL = ("STORE_DEREF", "DELETE_DEREF")
_FILLERS = ("EXTENDED_ARG", "PUSH_NULL", "NOP")
_KEPT_FUNCTIONS = 4096


@dataclass
class Names:
    chains: list[list[str]] = field(default_factory=list)  # a global and its attributes: np.random
    attributes: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)  # local ones, and those of a closure
    imports: set[str] = field(default_factory=set)
    written_globals: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)  # attributes and the variables of a closure


def names_by_line(code: CodeType) -> dict[int, Names]:
    return _names_by_line(id(code), code)  # Code objects with other line numbers may be equal.


@functools.lru_cache(_KEPT_FUNCTIONS)
def _names_by_line(_: int, code: CodeType) -> dict[int, Names]:
    lines: dict[int, Names] = defaultdict(Names)
    starts, number = dict(dis.findlinestarts(code)), code.co_firstlineno
    chain: list[str] | None = None
    for instruction in dis.get_instructions(code):
        number = starts.get(instruction.offset) or number
        op, name, line = instruction.opname, instruction.argval, lines[number]
        if op in _READS_ATTRIBUTE:
            line.attributes.add(name)
            if chain:
                chain.append(name)
        elif op not in _FILLERS:
            chain = None
        if op in _READS_GLOBAL:
            line.chains.append(chain := [name])
        elif op in _WRITES_GLOBAL:
            line.written_globals.add(name)
        elif op == "IMPORT_NAME":
            line.imports.add(name)
        elif instruction.opcode in dis.haslocal or instruction.opcode in dis.hasfree:
            line.variables.update(name if isinstance(name, tuple) else [name])
        if op in _WRITES_ATTRIBUTE or op in _WRITES_CELL:
            line.written.add(name)
    return dict(lines)


def nested(code: CodeType) -> list[CodeType]:
    """The functions, comprehensions and classes that are defined directly in it."""
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]

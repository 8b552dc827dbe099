"""Writes a program as Python source: a function per operation, and `run_period`, which calls them in turn."""

from __future__ import annotations

import math
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .control import END, NOW, PAUSE
from .expressions import COMPARISONS, STEP, TRUE, Array, Node, apply, evaluate, walk
from .operations import Each, Events, Level, Operation, Pathway, Program

if TYPE_CHECKING:
    from .randomness import Brian2Random, DrawCode, FastRandom

INFIX = {"+", "-", "*", "/", "**", "%", "//", "&", "|", *COMPARISONS}
FUNCTION_NAMES = {"int": "int64", "float": "float64", "single": "float32"}


def write_source(
    program: Program, random: FastRandom | Brian2Random, control: Array
) -> tuple[str, list[Array]]:
    """Return the source, and the arrays that its `run_period` takes."""
    module = Module(program, random, control)
    return module.text(), module.arrays


def spell(node: Node, arguments: list[str]) -> str:
    """One node as Python, given its arguments as Python."""
    name = node.operator
    if name == "number":
        text = repr(node.detail)
        return f"({text})" if math.copysign(1, node.detail) < 0 else text
    if name in ("index", "constant"):
        return node.detail if name == "index" else node.detail[0]
    if name == "load":
        text = f"{node.detail.name}[{bare(arguments[0])}]"
        return f"({text} != 0)" if node.kind == "bool" else text  # booleans are stored as bytes
    if name in ("negative", "not"):
        return f"({'-' if name == 'negative' else 'not '}{arguments[0]})"
    if name in INFIX and (name != "%" or node.kind == "int"):
        return f"({arguments[0]} {name} {arguments[1]})"
    function = "remainder" if name == "%" else FUNCTION_NAMES.get(name, name)
    return f"{function}({', '.join([*map(bare, arguments), *['control'] * (name == 'checked')])})"


def bare(text: str) -> str:
    """An expression from `spell` without its outer brackets."""
    return text[1:-1] if text.startswith("(") else text


def nest(opening: Iterable[str], body: list[str]) -> list[str]:
    """Put each line inside the blocks that the lines before it open."""
    lines, indent = [], ""
    for line in opening:
        lines.append(indent + line)
        indent += "    " * line.endswith(":")
    return lines + [indent + line for line in body or ["pass"]]


class Module:
    """What the functions share: names, constants, and the values that depend on time alone."""

    def __init__(self, program: Program, random: FastRandom | Brian2Random, control: Array) -> None:
        self.program, self.random = program, random
        self.constants = Array("constants", np.zeros(0))
        self.integers = Array("integers", np.zeros(0, dtype=np.int64))
        self.arrays = [control, self.constants, self.integers]
        self._slots: dict[Node, Node] = {}
        self._names: dict[Node, str] = {}
        self._counts: Counter[str] = Counter()
        self._functions: dict[str, str] = {}
        self._driver = Scope(self, Operation("run_period", None).levels(), Counter())

    def name(self, node: Node) -> str:
        """A name for a value: the user's if there is one, and numbered so that it clashes with nothing."""
        if node not in self._names:
            stem = self.program.labels.get(node, "value")
            if node.operator in ("load", "constant", "draw"):
                stem = node.detail[0] if node.operator == "constant" else node.detail.name
            stem = re.sub(r"^[_\d]+", "", stem) or "value"
            self._counts[stem] += 1
            self._names[node] = f"{stem}__{self._counts[stem]}"
        return self._names[node]

    def slot(self, node: Node) -> str:
        """Work out a constant now, and return the code that reads it."""
        if node not in self._slots:
            table = self.constants if node.kind in ("float", "single") else self.integers
            self._slots[node] = table[len(table.values)]
            table.values = np.append(table.values, np.array(evaluate(node), dtype=table.values.dtype))
        place = self._slots[node]
        text = f"{place.detail.name}[{place.arguments[0].detail}]"
        text = {"single": f"float32({text})", "bool": f"{text} != 0"}.get(node.kind, text)
        return f"{text}  # {textwrap.shorten(bare(_formula(node)), 80, placeholder=' ...')}"

    def text(self) -> str:
        steps = [line for operation in self.program.operations for line in self._call(operation)]
        closing = [line for operation in self.program.closing for line in self._call(operation)]
        lines = self._driver.lines
        pause = [f"control[{NOW}] = step + 1", *nest([f"if control[{PAUSE}]:"], ["break"])]
        body = [
            *lines[Level.CONSTANT],
            *nest([f"for step in range(control[{NOW}], control[{END}]):"], lines[Level.TIME] + steps + pause),
            *(nest([f"if control[{NOW}] == control[{END}]:"], closing) if closing else []),
        ]
        driver = _define("run_period", [array.name for array in self.arrays], "", body)
        return "\n\n\n".join([*self._functions.values(), driver]) + "\n"

    def _call(self, operation: Operation) -> list[str]:
        """Define an operation's function, and return the lines that call it."""
        condition, domain = operation.due, operation.domain
        draws = self.random.code(operation)
        if draws.in_loop:
            operation = replace(operation, needed=TRUE, row_needed=TRUE)
        # If the loop is all that the function does, the driver can save the call when it is idle.
        only_loop = not (operation.shared_stores or operation.fires or operation.loop.before or draws.always)
        only_loop &= not any(draw.detail.shared for draw in operation.draws)
        if only_loop:
            events = domain.events if isinstance(domain, Pathway) else domain
            condition &= operation.needed & (
                apply(">", events.count, 0) if isinstance(events, Events) else TRUE
            )
        function = Function(self, operation, draws, TRUE if only_loop else operation.needed)
        body = function.body()
        used = set(re.findall(r"\w+", re.sub(r"#.*", "", "\n".join(body))))
        known = [
            *(
                node.detail
                for node in walk(
                    *operation.expressions, *operation.stores, *operation.shared_stores, *operation.draws
                )
                if node.operator == "load"
            ),
            *operation.loop.arrays,
            *draws.arrays,
        ]
        for array in [
            *known,
            *([operation.fires[0].space] if operation.fires else []),
            *(node.detail for node in walk(condition) if node.operator == "load"),
        ]:
            if array not in self.arrays:
                if any(array.name == other.name for other in self.arrays):
                    raise ValueError(
                        f'Two arrays would be called "{array.name}"; rename an object or variable.'
                    )
                self.arrays.append(array)
        parameters = [self._driver.value(node) for node in function.scope.times]
        parameters += [array.name for array in self.arrays if array.name in used]
        name = f"run_{operation.name}"
        while (
            self._functions.setdefault(name, text := _define(name, parameters, operation.description, body))
            != text
        ):
            name += "_"
        call = _wrap(f"{name}(", parameters, ")")
        return call if condition is TRUE else nest([f"if {bare(self._driver.value(condition))}:"], call)


class Scope:
    """Spells values within one function, giving a line of its own to any that is shared or loop-invariant."""

    def __init__(self, module: Module, level: Callable[[Node], Level], uses: Counter[Node]) -> None:
        self.module, self.level, self.uses = module, level, uses
        self.lines: dict[Level, list[str]] = {stage: [] for stage in Level}
        self.named: dict[Node, str] = {}
        self.times: list[Node] = []  # the values that a function is given by the driver
        self.is_driver = not hasattr(module, "_driver")

    def define(self, node: Node, text: str) -> str:
        self.named[node] = self.module.name(node)
        self.lines[self.level(node)].append(f"{self.named[node]} = {text}")
        return self.named[node]

    def value(self, node: Node, within: Level = Level.SHARED, keep: bool = False) -> str:
        """Code for a value that is needed at some level. `keep` makes sure that it is computed now."""
        level = self.level(node)
        if node in self.named:
            return self.named[node]
        if level == Level.TIME and not self.is_driver:
            self.times.append(node)
            return self.named.setdefault(node, "step" if node is STEP else self.module.name(node))
        if node.operator in ("number", "index") or (
            node.operator == "single" and node.arguments[0].operator == "number"
        ):
            return spell(node, [self.value(argument) for argument in node.arguments])
        if level == Level.CONSTANT:
            return self.define(node, self.module.slot(node))
        text = spell(node, [self.value(argument, level) for argument in node.arguments])
        if (
            keep
            or level < within
            or self.uses[node] > 1
            or level == Level.TIME
            or (len(text) > 70 and not self.is_driver)
        ):
            return self.define(node, bare(text))
        return text


class Function:
    """The body of one operation's function."""

    def __init__(self, module: Module, operation: Operation, draws: DrawCode, needed: Node) -> None:
        self.operation, self.draws, self.needed = operation, draws, needed
        roots = [
            *replace(operation, due=TRUE).expressions,
            *(mask for draw in operation.draws for mask in draw.arguments),
        ]
        stores = [*operation.stores.values(), *operation.shared_stores.values(), *(operation.fires or ())[1:]]
        uses = Counter(stores + [argument for node in walk(*stores) for argument in node.arguments])
        self.scope, self.nodes = Scope(module, operation.levels(), uses), list(walk(*roots))

    def body(self) -> list[str]:
        operation, scope, loop = self.operation, self.scope, self.operation.loop
        shared = scope.lines[Level.SHARED]
        shared += [self._fill_in(line) for line in (*loop.before, *self.draws.always)]
        self._draw(Level.SHARED)
        self._store(operation.shared_stores, Level.SHARED, also_read=True)
        if operation.fires:
            space = operation.fires[0].space
            shared.append(f"{space.name}[{len(space.values) - 1}] = 0")
        if self.needed is not TRUE:
            shared += nest([f"if {bare(scope.value(apply('not', self.needed)))}:"], ["return"])
        shared += [self._fill_in(line) for line in self.draws.before_loop]
        row_test = (
            []
            if operation.row_needed is TRUE
            else [f"if {bare(scope.value(operation.row_needed, Level.ROW))}:"]
        )
        before_test = len(scope.lines[Level.ROW])
        self._draw(Level.ELEMENT)
        self._store(operation.stores, Level.ELEMENT, also_read=len(operation.stores) > 1)
        if operation.fires:
            loops = self._threshold(*operation.fires)
        elif scope.lines[Level.ELEMENT]:
            row = scope.lines[Level.ROW]
            inner = row[before_test:] + nest(loop.inner, scope.lines[Level.ELEMENT])
            loops = nest(loop.outer, row[:before_test] + nest(row_test, inner))
        else:
            loops = []
        # A function with next to no loop is best left for the compiler to merge into the driver.
        tiny = not loops or (
            isinstance(operation.domain, Each) and operation.domain.size <= 2 and not operation.connection
        )
        return [*["prepare_loops()"] * (not tiny), *scope.lines[Level.CONSTANT], *shared, *loops]

    def _fill_in(self, line: str) -> str:
        return line.format(tick=self.scope.value(self.operation.tick)) if "{tick}" in line else line

    def _draw(self, level: Level) -> None:
        for draw, template in self.draws.values.items():
            if self.scope.level(draw) == level:
                wanted = [f"{{{number}}}" in template for number in range(len(draw.arguments))]
                arguments = [
                    self.scope.value(node, level) if use else ""
                    for node, use in zip(draw.arguments, wanted, strict=True)
                ]
                self.scope.define(draw, template.format(*arguments))

    def _store(self, stores: dict[Node, Node], level: Level, also_read: bool) -> None:
        written = {place.detail for place in stores}
        # Every new value is defined by the old ones, so read those before the first store.
        for node in self.nodes if also_read else ():
            if node.operator == "load" and node.detail in written and self.scope.level(node) <= level:
                self.scope.value(node, keep=True)
        for place, new in stores.items():
            target = f"{place.detail.name}[{bare(self.scope.value(place.arguments[0], level))}]"
            line = f"{target} = {bare(self.scope.value(new, level))}"
            self.scope.lines[level].append(line)

    def _threshold(self, events: Events, condition: Node) -> list[str]:
        """Test 64 elements at a time into the bits of one word, which vectorises, then list the set bits."""
        assert isinstance(self.operation.domain, Each)
        size, space = self.operation.domain.size, events.space.name
        test = f"fired |= int64({bare(self.scope.value(condition, Level.ELEMENT))}) << bit"
        whole = size - size % 64

        def block(count: int) -> list[str]:
            tests = nest(
                [f"for bit in range({count}):", "k = block + bit"], [*self.scope.lines[Level.ELEMENT], test]
            )
            return ["fired = 0", *tests, f"list_events({space}, {size}, block, fired)"]

        lines = nest([f"for block in range(0, {whole}, 64):"], block(64)) if whole else []
        return lines + ([f"block = {whole}", *block(size - whole)] if size > whole else [])


def _formula(node: Node, depth: int = 8) -> str:
    return spell(node, [_formula(argument, depth - 1) for argument in node.arguments]) if depth else "..."


def _wrap(opening: str, items: list[str], closing: str) -> list[str]:
    line = opening + ", ".join(items) + closing
    if len(line) <= 100:
        return [line]
    return [
        opening,
        *textwrap.wrap(
            ", ".join(items), 100, initial_indent="    ", subsequent_indent="    ", break_long_words=False
        ),
        closing,
    ]


def _define(name: str, parameters: list[str], description: str, body: list[str]) -> str:
    comments = [f"# {line.strip()}" for line in description.splitlines() if line.strip()]
    indented = ["    " + line for line in comments + (body or ["pass"])]
    return "\n".join(["@kernel", *_wrap(f"def {name}(", parameters, "):"), *indented])

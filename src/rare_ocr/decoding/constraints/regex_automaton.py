"""From a regular expression to a DFA, by Thompson's construction and the subset construction, within a work budget.

Python's own parser reads the pattern, and its own engine decides what each character set matches. So the syntax and
the flags mean exactly what they mean in `re`, which has no public interface to its syntax tree.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

import numpy as np

from rare_ocr.common.array_types import BoolArray, IndexArray
from rare_ocr.common.errors import ConstraintError

MAX_STATES = 2000
"""DFA states."""

_MAX_NFA_STATES = 20_000
_MAX_OPERATIONS = 1_000_000
"""Visits of syntax nodes, NFA states and NFA transitions. A pattern of `MAX_STATES` typically takes under a tenth."""

DEAD_STATE = -1

_ACCEPTING_NFA_STATE = 0

_CHARACTER_OPCODES = {"LITERAL", "NOT_LITERAL", "ANY", "IN", "CATEGORY"}
_START_ANCHORS = {"AT_BEGINNING", "AT_BEGINNING_STRING"}
_END_ANCHORS = {"AT_END", "AT_END_STRING"}
_UNSUPPORTED_SYNTAX = {
    **dict.fromkeys(("ASSERT", "ASSERT_NOT", "FAILURE"), "lookahead and lookbehind"),
    **dict.fromkeys(("GROUPREF", "GROUPREF_EXISTS"), "back-references"),
    **dict.fromkeys(("ATOMIC_GROUP", "POSSESSIVE_REPEAT"), "atomic groups and possessive repeats"),
    "AT": r"\b or \B inside it",
}

_SyntaxNode = tuple[Any, Any]
"""An opcode of `re._parser`, and its argument."""


class Dfa(NamedTuple):
    """A deterministic finite automaton whose initial state is 0."""

    transitions: IndexArray  # (states, characters)
    """The next state, or `DEAD_STATE`."""
    is_accepting: BoolArray  # (states,)


class _NfaState(NamedTuple):
    targets: list[int]
    character_set: int | None = None
    """The index of the set from which one character is consumed; None for epsilon transitions."""
    anchor: str | None = None
    """The assertion that guards the epsilon transitions."""


def _check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise ConstraintError(
            f"the pattern is too large: its automaton needs more than {limit:,} {unit}; simplify it, or use a lexicon"
        )


class _Nfa:
    """Built from the end: each `_add_*` method takes the state that follows its node, and returns its entry state."""

    def __init__(self, pattern: str, characters: str) -> None:
        self._characters = characters
        self._operation_count = 0
        self._set_indices: dict[tuple[str, int], int] = {}
        self.states = [_NfaState([])]
        self.character_sets: list[list[bool]] = []
        """For each set, whether it contains each character."""
        tree = _parser.parse(pattern)
        self.initial_state = self._add_sequence(tree, tree.state.flags, _ACCEPTING_NFA_STATE)

    def count_operations(self, count: int) -> None:
        self._operation_count += count
        _check_limit(self._operation_count, _MAX_OPERATIONS, "operations")

    def compute_closure(self, states: Iterable[int], satisfied_anchors: Iterable[str] = ()) -> frozenset[int]:
        """The states that epsilon transitions reach from `states`."""
        passable = {None, *satisfied_anchors}
        closure = set(states)
        stack = list(closure)
        while stack:
            state = self.states[stack.pop()]
            if state.character_set is None and state.anchor in passable:
                new_states = set(state.targets) - closure
                closure |= new_states
                stack += new_states
        self.count_operations(len(closure))
        return frozenset(closure)

    def _add_state(self, state: _NfaState) -> int:
        self.states.append(state)
        _check_limit(len(self.states), _MAX_NFA_STATES, "NFA states")
        return len(self.states) - 1

    def _add_sequence(self, nodes: Sequence[_SyntaxNode], flags: int, next_state: int) -> int:
        self.count_operations(1 + len(nodes))
        for node in reversed(nodes):
            next_state = self._add_node(node, flags, next_state)
        return next_state

    def _add_node(self, node: _SyntaxNode, flags: int, next_state: int) -> int:
        opcode, argument = node
        if opcode.name in _CHARACTER_OPCODES:
            return self._add_state(_NfaState([next_state], self._get_set_index(node, flags)))
        if opcode.name == "AT" and argument.name in _START_ANCHORS | _END_ANCHORS:
            return self._add_state(_NfaState([next_state], anchor=argument.name))
        if opcode.name == "BRANCH":
            _, branches = argument
            return self._add_state(_NfaState([self._add_sequence(branch, flags, next_state) for branch in branches]))
        if opcode.name == "SUBPATTERN":
            _, added_flags, removed_flags, body = argument
            return self._add_sequence(body, _compiler._combine_flags(flags, added_flags, removed_flags), next_state)
        if opcode.name in ("MAX_REPEAT", "MIN_REPEAT"):  # greediness does not change which texts match in full
            min_count, max_count, body = argument
            return self._add_repeat(body, min_count, max_count, flags, next_state)
        raise ConstraintError(f"the pattern is not supported: {_UNSUPPORTED_SYNTAX.get(opcode.name, opcode.name)}")

    def _add_repeat(
        self, body: Sequence[_SyntaxNode], min_count: int, max_count: int, flags: int, next_state: int
    ) -> int:
        entry_state = next_state
        if max_count == _parser.MAXREPEAT:
            entry_state = self._add_state(_NfaState([next_state]))
            self.states[entry_state].targets.append(self._add_sequence(body, flags, entry_state))
        else:
            for _ in range(max_count - min_count):
                entry_state = self._add_state(_NfaState([self._add_sequence(body, flags, entry_state), next_state]))
        for _ in range(min_count):
            entry_state = self._add_sequence(body, flags, entry_state)
        return entry_state

    def _get_set_index(self, node: _SyntaxNode, flags: int) -> int:
        key = (repr(node), flags)
        if key not in self._set_indices:
            matcher: re.Pattern[str] = _compiler.compile(_parser.SubPattern(_parser.State(), [node]), flags)
            members = set(matcher.findall(self._characters))
            self._set_indices[key] = len(self.character_sets)
            self.character_sets.append([character in members for character in self._characters])
        return self._set_indices[key]


def build_dfa(pattern: str, characters: str) -> Dfa:
    """The DFA of the texts over `characters` that match all of `pattern`. It is not minimized.

    Raises:
        ConstraintError: The pattern has unsupported syntax, or exceeds a limit on states or operations.
    """
    try:
        nfa = _Nfa(pattern, characters)
    except RecursionError as error:
        raise ConstraintError("the pattern is too large: its groups are nested too deeply") from error

    # Characters that belong to the same sets are one symbol. The last row keeps the array non-empty.
    membership = np.array([*nfa.character_sets, [False] * len(characters)], bool)
    symbol_membership, character_symbols = np.unique(membership, axis=1, return_inverse=True)
    set_symbols = [np.flatnonzero(row).tolist() for row in symbol_membership]

    # A DFA state is keyed by its NFA states before the closure. No transition has the empty key of the initial state.
    dfa_states: dict[frozenset[int], int] = {frozenset(): 0}
    closures = [nfa.compute_closure([nfa.initial_state], _START_ANCHORS)]
    transitions = []
    is_accepting = []
    for dfa_state, closure in enumerate(closures):  # the list grows as states are found
        anchors = _END_ANCHORS if dfa_state else _START_ANCHORS | _END_ANCHORS
        is_accepting.append(_ACCEPTING_NFA_STATE in nfa.compute_closure(closure, anchors))
        row = [DEAD_STATE] * symbol_membership.shape[1]
        for symbol, targets in _group_targets_by_symbol(nfa, closure, set_symbols).items():
            if targets not in dfa_states:
                dfa_states[targets] = len(closures)
                closures.append(nfa.compute_closure(targets))
                _check_limit(len(closures), MAX_STATES, "states")
            row[symbol] = dfa_states[targets]
        transitions.append(row)
    return Dfa(np.array(transitions, np.int16)[:, character_symbols], np.array(is_accepting))


def _group_targets_by_symbol(
    nfa: _Nfa, closure: frozenset[int], set_symbols: Sequence[list[int]]
) -> dict[int, frozenset[int]]:
    targets: defaultdict[int, list[int]] = defaultdict(list)
    for state in map(nfa.states.__getitem__, closure):
        if state.character_set is not None:
            nfa.count_operations(len(set_symbols[state.character_set]))
            for symbol in set_symbols[state.character_set]:
                targets[symbol] += state.targets
    return {symbol: frozenset(states) for symbol, states in targets.items()}

import ast

import engine
from engine.python_parser import list_children, parse_literal


def test_literal_may_have_leading_whitespace():
    assert parse_literal(" \t[1, 'a', (2,)]") == [1, "a", (2,)]


def test_children_are_those_of_the_ast_module_without_operators_and_contexts():
    source = "def f(a, *, b):\n    global c\n    return {**a, 1: -b}[a < b or a + 1:]"
    omitted = (ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop)
    for node in ast.walk(ast.parse(source)):
        expected = [child for child in ast.iter_child_nodes(node) if not isinstance(child, omitted)]
        assert list_children(node) == expected


def test_observation_is_parsed_after_a_system_error_from_another_thread(monkeypatch):
    game = engine.load("transformerpuzzles")
    messages = game.prompt(game.task(0))
    expected = game.observe(messages)
    pending_errors, parse = [SystemError("AST constructor recursion depth mismatch")], ast.parse

    def parse_or_fail(*args, **kwargs):
        if pending_errors:
            raise pending_errors.pop()
        return parse(*args, **kwargs)

    monkeypatch.setattr(ast, "parse", parse_or_fail)
    assert game.observe(messages) == expected and not pending_errors

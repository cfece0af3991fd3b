import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.messages import assistant, to_assistant_message
from engine.rasp.reply_parser import extract_programs

CODE = "def f():\n    return 1"
OTHER = "def f():\n    return 2"


def extract_program(message):
    programs = extract_programs(to_assistant_message(message), "f")
    assert len(programs) <= 1
    return programs[0] if programs else None


@pytest.mark.parametrize(
    "reply",
    [
        f"```python\n{CODE}\n```",
        f"```py\n{CODE}\n```\nDone.",
        f"```\n{CODE}\n```",
        f"``` Python \n{CODE}\n```",
        f'```python title="f.py"\n{CODE}\n```',
        f"~~~python\n{CODE}\n~~~",
        f"Here it is: ```python\n{CODE}```",
        f"```python\n{CODE}\n``` That is all.",
        f"**```python\n{CODE}\n```**",
        f"```python\n{CODE}\n```".replace("\n", "\r\n"),
        f"```python\n{CODE}\n```".replace("    ", "\u00a0" * 4),
        "1. The code:\n   ```python\n   def f():\n       return 1\n   ```",
        f"I will use a ```python block.\n```python\n{CODE}\n```",
        f"I will use a ```python``` block\n```python\n{CODE}\n```",
        f"```python\ndraft\n```\nBetter:\n```python\n{CODE}\n```",
        f"```python\nabandoned\n```python\n{CODE}\n```",
        f"```python\n{CODE}\n```\nIt prints:\n```text\n[1]\n```",
        f"```python\n{CODE}\n```\nIt prints:\n```\n[1]\n```",
        f"```python\ndraft\n```\nBetter:\n```\n{CODE}\n```",
        f"```python\n{CODE}\n```\nOr:\n```python\ndef cut_off(",
        f"```python\n{CODE}\n```\n```",
        f"```python\n{CODE}\n",
        f"```python\ndraft\n```</think>```python\n{CODE}\n```",
        f"~~~~~~\n```python\n{CODE}\n```",
        f"````markdown\n```python\n{CODE}\n```\n````",
        f"```python\nf()\n```\nwhere\n```python\n{CODE}\n",
        f"```python\n{OTHER}\n```\nBetter:\n```python\n{CODE}\n```\n```python\nf()\n```",
        f"```python\n{CODE}\n```\n\nHuman: Try again.\n\nAssistant: ```python\n{OTHER}\n```",
        f"```python\n{CODE}\n```<|im_start|>user\nNo.\n```python\n{OTHER}\n```",
        f"User: write f.\n```python\nf()\n```\nUser: go on.\n```python\n{CODE}\n```",
        f"No <think> section is needed.\n```python\n{CODE}\n```",
        f"[THINK]```python\n{OTHER}\n```[/THINK]```python\n{CODE}\n```",
        f"analysisTry\n```python\n{OTHER}\n```assistantfinal```python\n{CODE}\n```",
        f"```python\n{CODE}\n```\n```python\ndef f():\n    # return it here\n    pass\n```",
        f"<answer>```python\n{CODE}\n```</answer>",
        [{"type": "text", "text": "```python\n"}, {"type": "text", "text": f"{CODE}\n```"}],
    ],
)
def test_the_program_is_found(reply):
    assert extract_program(assistant(reply)) == CODE


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "",
        CODE,
        "```python\n```",
        "```bash\nls\n```",
        f"<think>```python\n{CODE}\n```</think>I give up.",
        f"<think>```python\n{CODE}\n```",
        f"[THINK]```python\n{CODE}\n```[/THINK]I give up.",
        f"◁think▷```python\n{CODE}\n```◁/think▷I give up.",
        f"<seed:think>```python\n{CODE}\n```</seed:think>I give up.",
        "```python\n" * 100_000,
        "`" * 1_000_000,
        "```def " * 100_000 + "`",
        " " * 1_000_000,
    ],
    ids=lambda reply: repr(reply)[:30],
)
def test_reply_without_a_visible_block_has_no_program(reply):
    assert extract_program(assistant(reply)) is None


@pytest.mark.parametrize(
    ("content", "fields", "found"),
    [
        (f"```python\n{CODE}\n```\nbut wait, I should", {}, None),
        (f"Hm.</think>```python\n{CODE}\n```\nIt works by", {}, CODE),
        (f"```python\n{CODE}\n```\nIt works by", {"reasoning_content": "Hm."}, CODE),
        (f"Hm.</think>```python\n{CODE}\n```\n```python\ndef f():\n    return (", {}, CODE),
    ],
)
def test_truncated_reply_counts_only_after_closed_reasoning(content, fields, found):
    assert extract_program({**assistant(content), "finish_reason": "length", **fields}) == found


@pytest.mark.parametrize(
    "code", ["f = lambda: 1", "def g():\n    return 1\nf = g", "if True:\n    def f(): return 1"]
)
def test_assignment_or_nested_def_defines_the_function(code):
    reply = f"```python\n{OTHER}\n```\n```python\n{code}\n```\n```python\nf()\n```"
    assert extract_program(assistant(reply)) == code


def test_a_block_that_does_not_define_the_function_is_still_run_for_its_error():
    reply = "```python\ndef g():\n    return 1\n```\nIt prints:\n```\n1\n```"
    assert extract_program(assistant(reply)) == "def g():\n    return 1"


@pytest.mark.parametrize("repeated", ["```python\nf()\n```\n", "```\n", "~~~\n```\n"])
def test_a_program_is_found_at_either_end_of_an_endless_repetition(repeated):
    program, noise = f"```python\n{CODE}\n```\n", repeated * 30_000
    assert extract_program(assistant(program + noise)) == CODE
    assert extract_program(assistant(noise + program)) == CODE


def test_inline_block_is_found():
    assert extract_program(assistant("So: ```python def f(): return 1```.")) == "def f(): return 1"


def test_longer_fence_may_contain_a_shorter_one():
    code = '"""\n```\nusage\n```\n"""'
    assert extract_program(assistant(f"````python\n{code}\n````")) == code


PIECES = st.sampled_from(["```", "~~~", "python", "text", "\n", " ", "x = 1", "`", "*"])


@given(st.lists(PIECES, max_size=20).map("".join) | st.text())
def test_any_text_gives_a_program_or_none(reply):
    found = extract_program(assistant(reply))
    assert found is None or found.strip()


BLOCKS = st.builds(
    "{0}{1}\n{2}\n{0}".format,
    st.sampled_from(["```", "````", "~~~"]),
    st.sampled_from(["", "python", "py", "text", "pycon", "bash", "output"]),
    st.sampled_from(
        [
            *["print(f()('ab'))", "[1, 2]", ">>> f()\n1", "from raspy import *", "f = result[0]"],
            *["def f(): ...", "def f():", "def test_f():\n    return f() == 1", "g = lambda: f()"],
            *["def ff():\n    return 2", "# def f(): return 2", "f == (lambda: 2)", ""],
        ]
    ),
)
REMARKS = st.sampled_from(
    [
        *["Use `f()` like so:", "It is in a ```python block.", "No <think> tag is needed.", "~~~~"],
        *["User: thanks!", "**Output:**", "```", "I define `def f()` to return 1.", "---"],
    ]
)
SURROUNDING_TEXT = st.lists(
    BLOCKS | REMARKS | st.text("abc .,:\n*#-", max_size=20), max_size=5
).map("\n".join)


@given(SURROUNDING_TEXT, SURROUNDING_TEXT)
def test_text_that_offers_no_other_program_changes_nothing(before, after):
    assert extract_program(assistant(f"{before}\n```python\n{CODE}\n```\n{after}")) == CODE

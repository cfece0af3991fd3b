from engine.replies.code_blocks import find_code_blocks


def test_only_both_ends_of_repeated_inline_blocks_are_examined():
    text = " ".join(f"```def f{index}(): pass``` and" for index in range(5000))
    codes = [block.code for block in find_code_blocks(text, ["python"])]
    assert (len(codes), codes[0], codes[-1]) == (1000, "def f0(): pass", "def f4999(): pass")

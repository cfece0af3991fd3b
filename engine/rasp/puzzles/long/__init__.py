"""Puzzles on long inputs, where a naive program is much larger than the smallest known one.

An input is n integers below n, for a prime n of up to 251 or 509. That is 2,000 or 4,500 bits, and
a head transfers under 100 to a position, so no program within a budget can gather its input and
process it in Python. A puzzle is a list of steps, each from one `Family`. A step's result is added
to the sequence modulo n, so the next step's input is as varied as the first's.
"""

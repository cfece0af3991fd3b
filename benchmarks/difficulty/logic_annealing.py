"""Simulated annealing on a logic puzzle. The energy is the number of violated constraints."""

import numpy as np
from numpy.typing import NDArray

from engine.csp.model.puzzle import Puzzle
from engine.csp.solvers.truth_tables import MAX_ATOMS, build_truth_table
from engine.kernels import RngState, create_rng_state, kernel, random_int

Ints = NDArray[np.int64]

TEMPERATURES = (0.7, 0.4)
"""The start and end of each cooling cycle."""
FIRST_CYCLE_MOVES = 1000
"""Each later cycle is a quarter longer, so that no cycle length needs tuning to a level."""
PERSON_SWAP_INTERVAL = 4
"""One move in this many swaps the slots of two whole people. The others swap two values."""


def count_annealing_moves(puzzle: Puzzle, max_moves: int, seed: int) -> int:
    """Return the moves that simulated annealing takes to find a solution, up to `max_moves`."""
    tables = [table for table in map(build_truth_table, puzzle.get_constraints()) if table]
    ordered = {atom.category for table in tables for atom in table.atoms if atom.supports}
    categories = [puzzle.slot_category, *sorted(ordered - {puzzle.slot_category})]
    equality = [1 << value for value in range(puzzle.person_count)]
    atoms = np.zeros((len(tables), MAX_ATOMS, 2 + puzzle.person_count), np.int64)
    for rows, table in zip(atoms, tables, strict=True):
        for row, atom in zip(rows, table.atoms, strict=False):
            offset = categories.index(atom.category) * puzzle.item_count if atom.supports else 0
            row[:] = offset + atom.a, offset + atom.b, *(atom.supports or equality)
    functions = np.array([(table.true_rows, len(table.atoms)) for table in tables])
    values = np.arange(len(categories) * puzzle.item_count) % puzzle.person_count
    rng_state = create_rng_state(seed)
    return _anneal(
        atoms, functions, np.array(categories), values, max_moves, rng_state, *TEMPERATURES
    )


@kernel
def _anneal(
    atoms: Ints,
    functions: Ints,
    categories: Ints,
    values: Ints,
    max_moves: int,
    rng_state: RngState,
    start_temperature: float,
    end_temperature: float,
) -> int:
    """Run the Metropolis chain on `values[viewpoint * item_count + item]`.

    `atoms[constraint, atom]` has two indices into `values`, then the atom's supports.
    `functions[constraint]` has the truth table and the atom count.
    """
    person_count, item_count = atoms.shape[2] - 2, len(values) // len(categories)
    saved, value_at_slot = values.copy(), np.zeros(person_count, np.int64)
    energy, cycle_start, cycle_length = len(atoms), 0, FIRST_CYCLE_MOVES
    for move in range(max_moves):
        if move == cycle_start + cycle_length:
            cycle_start, cycle_length = move, cycle_length + cycle_length // 4
        progress = (move - cycle_start) / cycle_length
        temperature = start_temperature + progress * (end_temperature - start_temperature)
        max_energy = energy - temperature * np.log((1 + random_int(rng_state, 2**30)) / 2**30)

        a = random_int(rng_state, person_count)
        b = (a + 1 + random_int(rng_state, person_count - 1)) % person_count
        moved = random_int(rng_state, item_count // person_count - 1)
        moved += moved >= categories[0]
        for category in range(item_count // person_count):
            is_moved = category == moved or move % PERSON_SWAP_INTERVAL == 0
            if is_moved and category != categories[0]:
                for item in range(category * person_count, (category + 1) * person_count):
                    slot = values[item]
                    values[item] = b if slot == a else a if slot == b else slot
        for viewpoint in range(1, len(categories)):
            for value in range(person_count):
                value_at_slot[values[categories[viewpoint] * person_count + value]] = value
            for item in range(item_count):
                values[viewpoint * item_count + item] = value_at_slot[values[item]]

        new_energy = 0
        for index in range(len(atoms)):
            row = 0
            for atom in range(functions[index, 1]):
                supports = atoms[index, atom, 2 + values[atoms[index, atom, 0]]]
                row |= (supports >> values[atoms[index, atom, 1]] & 1) << atom
            new_energy += 1 - (functions[index, 0] >> row & 1)
        if new_energy == 0:
            return move + 1
        source, target = (values, saved) if new_energy <= max_energy else (saved, values)
        energy = new_energy if new_energy <= max_energy else energy
        for item in range(item_count):
            target[item] = source[item]
    return max_moves

"""An exact 0-1 knapsack solver, of the expanding-core family.

The *break solution* selects items by descending efficiency up to the first that does not fit. A
*flip* adds an item to it or removes one. The LP relaxation gives each flip an absolute reduced
*cost*, and the *gap* is the maximum total cost of a solution that beats the incumbent. Items whose
cost exceeds the gap are fixed, and the others are the *core*.

`pipeline` runs the stages: `lp_relaxation`, `initial_core`, `upper_bounds` alternating with the
variable fixing in `core`, and then `portfolio`, whose searches use `state_dp`.
"""

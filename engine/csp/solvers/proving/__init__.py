"""The implementation of `prover`.

`trail` holds the domains and the cause of each pruning, and `inference` extends it, simplest rule
first. At a fixpoint, `branching` selects an assumption. `antecedents` computes the premises of an
entry lazily, only if the proof needs it. `proof_graph` records those entries as claims,
`numbering` orders them as steps, and `proof_builder` drives it all. The kernels share their state
through `engine.kernel_structs`.
"""

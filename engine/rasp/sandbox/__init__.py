"""An interpreter for untrusted programs, which are never passed to `exec` or `eval`.

`ast` parses the source, and each supported node is compiled to a closure. Values are Python's own
numbers, strings and containers, but a program accesses them only through `operators`, `methods` and
`library`, which charge the cost of each operation before performing it. Every callable is a
function of the program or a `Builtin`, so no host object is reachable.
"""

"""Search in fog: locate a hidden cell from noisy distance measurements, each of which has a cost.

The *board* is the cells with |x| and |y| up to `target_range`. A *ping* requests *samples* at a
*probe* cell. A sample's *reading* is the probe's L1 distance to the *target* plus noise, uniform on
the integers in [-d, d]. A cell's *residual* is the absolute difference between a reading and the
cell's distance to the probe.
"""

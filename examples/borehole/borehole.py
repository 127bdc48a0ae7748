"""Steady flow through a borehole that joins two aquifers. Reads a point a line, and prints its flow a line."""

import math
import sys

for line in sys.stdin:
    radius, influence, t_upper, h_upper, t_lower, h_lower, length, conductivity = map(float, line.split())
    spread = math.log(influence / radius)
    resistance = spread / t_upper + spread / t_lower + 2 * length / (radius**2 * conductivity)
    print(2 * math.pi * (h_upper - h_lower) / resistance)

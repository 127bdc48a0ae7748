// A rod of length 3, with a named point at each end.
Point(1) = {0, 0, 0, 0.3}; Point(2) = {3, 0, 0, 1};
Line(1) = {1, 2};
Physical Curve("rod", 1) = {1};
Physical Point("west", 1) = {1};
Physical Point("east", 2) = {2};

// A 2 x 1 plate: triangles on the left, quadrilaterals on the right, and an inner line between them.
// `all` and `rim` overlap the other groups, and point 7 is a node that no cell uses.
Point(1) = {0, 0, 0, 0.5}; Point(2) = {1, 0, 0, 0.5}; Point(3) = {2, 0, 0, 0.5};
Point(4) = {2, 1, 0, 0.5}; Point(5) = {1, 1, 0, 0.5}; Point(6) = {0, 1, 0, 0.5};
Point(7) = {5, 5, 5, 0.5};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 5};
Line(5) = {5, 6}; Line(6) = {6, 1}; Line(7) = {2, 5};
Curve Loop(1) = {-6, -5, -7, -1}; Plane Surface(1) = {1}; // clockwise
Curve Loop(2) = {2, 3, 4, -7}; Plane Surface(2) = {2};
Transfinite Surface{2}; Recombine Surface{2};
Physical Surface("left half", 1) = {1};
Physical Surface(2) = {2};
Physical Surface("all", 3) = {1, 2};
Physical Curve("west", 1) = {6};
Physical Curve("east", 2) = {3};
Physical Curve("seam", 3) = {7};
Physical Curve("rim", 4) = {1:6};
Physical Point("stray", 1) = {7};

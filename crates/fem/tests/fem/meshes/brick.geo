// One hexahedron.
Point(1) = {0, 0, 0};
line[] = Extrude{1, 0, 0}{Point{1}; Layers{1};};
square[] = Extrude{0, 1, 0}{Line{line[1]}; Layers{1}; Recombine;};
cube[] = Extrude{0, 0, 1}{Surface{square[1]}; Layers{1}; Recombine;};
Physical Volume("brick") = {cube[1]};

// A chip on a board, under a layer of paste and a finned heat sink. Lengths are in millimetres.
//
//     gmsh -3 chip.geo -o chip.msh            (add -clscale 0.5 for cells of half the size)
SetFactory("OpenCASCADE");
Box(1) = {-20, -20, -1.6, 40, 40, 1.6};  // board
Box(2) = {-5, -5, 0, 10, 10, 0.8};       // die
Box(3) = {-5, -5, 0.8, 10, 10, 0.2};     // paste
Box(4) = {-13, -13, 1, 26, 26, 3};       // the sink's base
For fin In {0:4}
  Box(5 + fin) = {-13 + 6 * fin, -13, 4, 2, 26, 14};
EndFor
BooleanUnion(10) = {Volume{4}; Delete;}{Volume{5:9}; Delete;};
Coherence;  // volumes that touch share their faces, so that heat can cross

board[] = Volume In BoundingBox{-21, -21, -1.7, 21, 21, 0.05};
die[] = Volume In BoundingBox{-6, -6, -0.05, 6, 6, 0.85};
paste[] = Volume In BoundingBox{-6, -6, 0.75, 6, 6, 1.05};
sink[] = Volume In BoundingBox{-14, -14, 0.95, 14, 14, 19};
Physical Volume("board") = {board[]};
Physical Volume("die") = {die[]};
Physical Volume("paste") = {paste[]};
Physical Volume("sink") = {sink[]};

fins[] = Surface In BoundingBox{-14, -14, 3.95, 14, 14, 19};
Physical Surface("fins") = {fins[]};
Physical Surface("underside") = Surface In BoundingBox{-21, -21, -1.7, 21, 21, -1.5};

MeshSize{PointsOf{Volume{:};}} = 5;
MeshSize{PointsOf{Volume{die[], paste[]};}} = 1.5;

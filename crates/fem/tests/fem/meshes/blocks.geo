// Two blocks that share a face, and a third that touches neither.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
Box(2) = {1, 0, 0, 0.5, 1, 1};
Box(3) = {3, 0, 0, 1, 1, 0.25};
Coherence;
MeshSize{PointsOf{Volume{:};}} = 1;
Physical Volume("first", 1) = {1};
Physical Volume("second", 2) = {2};
Physical Volume("island", 3) = {3};
Physical Surface("west", 1) = Surface In BoundingBox{-0.1, -1, -1, 0.1, 2, 2};
Physical Surface("east", 2) = Surface In BoundingBox{1.4, -1, -1, 1.6, 2, 2};
Physical Surface("shore", 3) = Surface In BoundingBox{2.9, -1, -1, 3.1, 2, 2};

#!/bin/sh
# Makes the test meshes again. It needs Gmsh: pip install gmsh
set -e
cd "$(dirname "$0")"
mesh() { name=$1; shift; gmsh -v 1 -3 "${name%%-*}.geo" "$@" -o "$name.msh"; }
mesh plate-22 -format msh22
mesh plate-22-binary -format msh22 -bin
mesh plate-22-parametric -format msh22 -save_parametric
mesh plate-41 -format msh41
mesh plate-41-binary -format msh41 -bin -save_parametric
mesh plate-41-quadratic -format msh41 -order 2 -string "Mesh.FirstNodeTag = 5000000;"
mesh blocks-41-binary -format msh41 -bin
mesh rod-41 -format msh41
mesh brick-41 -format msh41

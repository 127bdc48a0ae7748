//! Every bound of a system, against rational arithmetic on small meshes that are distorted, flattened and far away.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use certnet_affine::{Functional, Load, Output, System};
use certnet_fem::{
    Boundary, Condition, Diffusion, Field, Mesh, Order, Point, Problem, Quantity, Selection, Space, Values,
};
use certnet_gpc::MultiIndex;
use dashu_ratio::RBig;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::*;
use crate::oracle::{Simplex, exact, rounded, shortened, sum};

/// The mean and two parameters. A field has one more array, for its unlisted part.
const TERMS: usize = 3;
type Arrays = [Vec<f64>; TERMS + 1];
type Matrix = BTreeMap<(usize, usize), RBig>;
/// A polynomial's exact coefficient, by index and row.
type Vector = BTreeMap<(MultiIndex, usize), RBig>;

struct Case {
    name: String,
    system: System,
    /// Each A_t, then the largest E, then the true A_min.
    matrices: [Matrix; TERMS + 2],
    /// The load, and the load's change with every unlisted part at its largest.
    load: [Vector; 2],
    /// q for each output.
    outputs: Vec<Vector>,
    /// What the cooled boundary's ambient value puts in.
    inflow: Vector,
    /// A random vector, one with a large constant part, and a linear one.
    vectors: Mat<f64>,
    /// Whether the cells are well shaped, so that the bounds must be small.
    is_regular: bool,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let shapes = [
        (1, 300, Order::P1),
        (1, 4, Order::P2),
        (2, 4, Order::P1),
        (2, 2, Order::P2),
        (3, 2, Order::P1),
        (3, 1, Order::P2),
    ];
    shapes
        .into_iter()
        .flat_map(|(dimension, n, order)| [1.0, 1e-4].map(|thickness| Case::new(dimension, n, order, thickness)))
        .collect()
});

/// A box with its nodes shaken, flattened along an oblique direction, and moved from the origin.
fn distorted(dimension: usize, divisions: usize, thickness: f64, random: &mut ChaCha8Rng) -> Mesh {
    let grid = unit_box(dimension, divisions, Order::P1).mesh().clone();
    let mut move_node = |node: &Point| {
        let shaken = node.map(|x| x + random.random_range(-0.15..0.15) / divisions as f64);
        let height = shaken[..dimension].iter().sum::<f64>() / dimension as f64;
        std::array::from_fn(
            |k| if k < dimension { 0.3 * k as f64 + shaken[k] - (1.0 - thickness) * height } else { 0.0 },
        )
    };
    let (nodes, cells) = (grid.nodes().iter().map(&mut move_node).collect(), grid.cells().flatten().copied().collect());
    Mesh::new(dimension, nodes, cells, Vec::new(), &[], Vec::new()).unwrap()
}

/// Values for each of `count` cells or facets. The first parameter acts on the last few only.
fn arrays(count: usize, random: &mut ChaCha8Rng) -> Arrays {
    let mut arrays = [1.0..3.0, -0.4..0.4, -0.4..0.4, 0.0..0.1]
        .map(|range| (0..count).map(|_| random.random_range(range.clone())).collect::<Vec<_>>());
    arrays[1][..count * 7 / 8].fill(0.0);
    arrays
}

fn field(arrays: &Arrays, sites: usize) -> Field {
    let [mean, first, second, unlisted] = arrays
        .each_ref()
        .map(|array| Values::Dense(array.iter().flat_map(|&x| std::iter::repeat_n(x, sites)).collect()));
    Field { unlisted: Some(unlisted), ..Field::affine(mean, [first, second]) }
}

fn index(terms: &[usize]) -> MultiIndex {
    terms.iter().filter(|&&term| term > 0).fold(MultiIndex::zero(), |index, &term| index.raised(term as u32 - 1))
}

impl Case {
    fn new(dimension: usize, divisions: usize, order: Order, thickness: f64) -> Self {
        let random = &mut ChaCha8Rng::seed_from_u64(dimension as u64);
        let space = Space::new(distorted(dimension, divisions, thickness, random), order).unwrap();
        let (mesh, cooled_facets) = (space.mesh(), space.mesh().exterior()[1..].to_vec());
        let [reaction, source, by_axis @ ..] = [(); 5].map(|()| arrays(mesh.cell_count(), random));
        let [transfer, ambient] = [(); 2].map(|()| arrays(cooled_facets.len(), random));
        let (in_cells, on_facets) = (|a| field(a, space.sites_per_cell()), |a| field(a, space.sites_per_facet()));
        let (is_regular, inner) = (thickness == 1.0, mesh.cell_centroids()[1]);
        // Rounding puts this point on either side of an edge that several cells share.
        let ends = [0, dimension].map(|corner| mesh.nodes()[mesh.cells().nth(1).unwrap()[corner] as usize]);
        let on_edge = std::array::from_fn(|k| 0.3 * ends[0][k] + 0.7 * ends[1][k]);
        let cooling = Condition::Robin { transfer: on_facets(&transfer), ambient: on_facets(&ambient) };
        let problem = Problem {
            resolutions: Vec::new(),
            parameters: TERMS - 1,
            diffusion: if is_regular {
                Diffusion::ByAxis(by_axis[..dimension].iter().map(in_cells).collect())
            } else {
                Diffusion::Isotropic(in_cells(&by_axis[0]))
            },
            reaction: in_cells(&reaction),
            source: in_cells(&source),
            boundaries: vec![held(vec![0], 1.0), Boundary { facets: cooled_facets.clone(), condition: cooling }],
            outputs: vec![
                Quantity::Outflow(cooled_facets),
                Quantity::Mean(Selection::Cells(all_cells(&space))),
                Quantity::Point(inner),
                Quantity::Point(on_edge),
            ],
        };
        let discrete = problem.discretise(&space).unwrap();
        let row = |simplex: &Simplex, i: usize| discrete.numbering.row(simplex.nodes[i] as u32) as usize;
        let cells: Vec<_> = mesh.cells().map(|cell| Simplex::new(&space, cell)).collect();
        let facets: Vec<_> = mesh.facets().skip(1).map(|facet| Simplex::new(&space, facet)).collect();

        let mut matrices: [Matrix; TERMS + 2] = Default::default();
        let mut add_form = |simplices: &[Simplex], arrays: &Arrays, entry: &dyn Fn(&Simplex, usize, usize) -> RBig| {
            for (at, simplex) in simplices.iter().enumerate() {
                let mut weights: Vec<RBig> = arrays.iter().map(|array| exact(array[at])).collect();
                weights.push(&weights[0] - sum(arrays[1..].iter().map(|array| exact(array[at].abs()))));
                for (i, k) in (0..simplex.nodes.len()).flat_map(|i| (0..=i).map(move |k| (i, k))) {
                    let (entry, rows) = (shortened(entry(simplex, i, k)), [row(simplex, i), row(simplex, k)]);
                    for (matrix, weight) in matrices.iter_mut().zip(&weights) {
                        *matrix.entry((rows[0].max(rows[1]), rows[0].min(rows[1]))).or_default() += weight * &entry;
                    }
                }
            }
        };
        if is_regular {
            (0..dimension)
                .for_each(|axis| add_form(&cells, &by_axis[axis], &|cell, i, k| cell.stiffness(i, k, axis..axis + 1)));
        } else {
            add_form(&cells, &by_axis[0], &|cell, i, k| cell.stiffness(i, k, 0..dimension));
        }
        add_form(&cells, &reaction, &Simplex::mass);
        add_form(&facets, &transfer, &Simplex::mass);

        let add_load =
            |vector: &mut Vector, simplices: &[Simplex], terms: &[usize], density: &dyn Fn(usize) -> RBig| {
                for (at, simplex) in simplices.iter().enumerate() {
                    for i in 0..simplex.nodes.len() {
                        *vector.entry((index(terms), row(simplex, i))).or_default() +=
                            shortened(density(at) * simplex.load(i));
                    }
                }
            };
        let (mut inflow, mut change, mut outputs) = (Vector::new(), Vector::new(), vec![Vector::new(); 2]);
        for (s, t) in (0..TERMS).flat_map(|s| (0..TERMS).map(move |t| (s, t))) {
            add_load(&mut inflow, &facets, &[s, t], &|at| exact(transfer[s][at]) * exact(ambient[t][at]));
        }
        let mut load = inflow.clone();
        for term in 0..TERMS {
            add_load(&mut load, &cells, &[term], &|at| exact(source[term][at]));
            add_load(&mut outputs[0], &facets, &[term], &|at| exact(transfer[term][at]));
        }
        add_load(&mut change, &cells, &[], &|at| exact(source[TERMS][at]));
        let product = |at: usize, terms: usize| {
            [&transfer, &ambient]
                .iter()
                .fold(RBig::ONE, |all, arrays| all * sum(arrays[..terms].iter().map(|array| exact(array[at].abs()))))
        };
        add_load(&mut change, &facets, &[], &|at| product(at, TERMS + 1) - product(at, TERMS));
        let volume = sum(cells.iter().map(|cell| cell.measure.clone()));
        add_load(&mut outputs[1], &cells, &[], &|_| RBig::ONE / &volume);
        for point in [inner, on_edge] {
            let (cell, values) = cells.iter().find_map(|cell| Some((cell, cell.values(point)?))).unwrap();
            outputs
                .push(values.into_iter().enumerate().map(|(i, value)| ((index(&[]), row(cell, i)), value)).collect());
        }

        let mut vectors = Mat::zeros(space.nodes().len(), 3);
        for (node, x) in (0..).zip(space.nodes()) {
            let values = [random.random_range(-1.0..1.0), 300.0 + random.random_range(0.0..1e-3), x[0] - 0.7 * x[1]];
            (0..3).for_each(|k| vectors[(discrete.numbering.row(node) as usize, k)] = values[k]);
        }
        let name = format!("{order:?} in {dimension}D at thickness {thickness}");
        Self { name, system: discrete.system, matrices, load: [load, change], outputs, inflow, vectors, is_regular }
    }

    /// The exact product of one of the matrices and one of the vectors.
    fn product(&self, matrix: usize, vector: usize) -> Vec<RBig> {
        let mut product = vec![RBig::ZERO; self.vectors.nrows()];
        for (&(i, k), entry) in &self.matrices[matrix] {
            product[i] += entry * exact(self.vectors[(k, vector)]);
            product[k] += entry * exact(if i == k { 0.0 } else { self.vectors[(i, vector)] });
        }
        product
    }

    fn dot(&self, vector: usize, product: &[RBig]) -> RBig {
        sum(product.iter().zip(self.vectors.col(vector).iter()).map(|(a, &b)| a * exact(b)))
    }

    /// The free block of the true A_min, less the matrix that has `values` in the operator's pattern.
    fn floor_less(&self, values: &[f64]) -> Mat<f64> {
        let (operator, mut matrix) = (&self.system.operator, self.matrices[TERMS + 1].clone());
        operator
            .pattern()
            .entries()
            .zip(values)
            .for_each(|(at, &value)| *matrix.entry(at).or_default() -= exact(value));
        Mat::from_fn(operator.unknowns(), operator.unknowns(), |i, k| matrix.get(&(i, k)).map_or(0.0, rounded))
    }
}

#[test]
fn the_envelope_is_just_below_the_exact_floor() {
    for case in &*CASES {
        let envelope = case.system.operator.envelope();
        let (gap, floor) = (case.floor_less(&envelope.values), case.floor_less(&[]));
        assert!(envelope.slack.get() == 0.0 && gap.llt(Side::Lower).is_ok(), "{}", case.name);
        assert!(gap.norm_max() < floor.norm_max() * if case.is_regular { 1e-10 } else { 1e-7 }, "{}", case.name);
    }
}

#[test]
fn applications_and_actions_are_within_their_profiles() {
    for case in &*CASES {
        let operator = &case.system.operator;
        let (unknowns, envelope) = (operator.unknowns(), operator.envelope().values);
        let pairs: Vec<_> = (0..3).flat_map(|vector| [2, 0, 1].map(|term| (term, vector))).collect();
        let mut applied = Mat::full(unknowns, pairs.len(), f64::NAN);
        operator.apply(case.vectors.as_ref(), &pairs, applied.as_mut());
        let floor = case.floor_less(&[]).llt(Side::Lower).unwrap();
        let dual_norm = |product: &[RBig]| {
            let residual = Col::from_fn(unknowns, |row| rounded(&product[row]));
            (residual.transpose() * floor.solve(&residual)).sqrt()
        };
        for (vector, profile) in operator.profiles(case.vectors.as_ref()).iter().enumerate() {
            let (mut error, mut size) = (0.0, 0.0);
            for (column, &(term, _)) in pairs.iter().enumerate().filter(|(_, pair)| pair.1 == vector) {
                let product = case.product(term, vector);
                let scale = |row: usize| envelope[operator.pattern().starts[row] as usize].sqrt();
                error += Col::from_fn(unknowns, |row| {
                    rounded(&(exact(applied[(row, column)]) - &product[row])) / scale(row)
                })
                .norm_l2();
                size += profile.actions[term].get();
                assert!(dual_norm(&product) <= profile.actions[term].get(), "{}", case.name);
            }
            assert!(0.0 < error && error <= profile.application_error.get(), "{}", case.name);
            assert!(!case.is_regular || profile.application_error.get() < 1e-9 * size, "{}", case.name);
            let [mean, first, second] = [0, 1, 2].map(|term| case.product(term, vector));
            let both: Vec<RBig> = first.iter().zip(&second).map(|(a, b)| a - b).collect();
            let strength = operator.strengths(&[vec![2, 1]])[0].get();
            assert!(dual_norm(&both) <= strength * rounded(&case.dot(vector, &mean)).sqrt(), "{}", case.name);
            let other = (vector + 1) % case.vectors.ncols();
            let energies = rounded(&case.dot(vector, &mean)) * rounded(&case.dot(other, &case.product(0, other)));
            assert!(rounded(&case.dot(other, &both)).abs() <= strength * energies.sqrt(), "{}", case.name);
            let unlisted = case.product(TERMS, vector);
            assert!(dual_norm(&unlisted) <= profile.unlisted_action.get(), "{}", case.name);
            let share = rounded(&case.dot(vector, &unlisted)).sqrt() / profile.unlisted_energy.get();
            assert!((0.99..=1.0).contains(&share), "{}: {share}", case.name);
        }
    }
}

#[test]
fn projections_are_within_their_profiles() {
    for case in &*CASES {
        let (operator, vectors) = (&case.system.operator, case.vectors.as_ref());
        // The blocks share two columns, which are sampled once.
        let (projected, profiles) = (operator.project(vectors, vectors.subcols(1, 2)), operator.profiles(vectors));
        let wanted = [(vec![2, 0], vec![(2, 1), (0, 0)]), (vec![1], vec![(1, 1)])];
        let wanted = wanted.map(|(terms, pairs)| certnet_affine::Entries { terms, pairs, is_rough: false });
        let entries = [(2, 2, 1), (0, 2, 1), (2, 0, 0), (0, 0, 0), (1, 1, 1)].map(|(t, b, a)| projected[t][(b, a)]);
        assert_eq!(operator.project_some(vectors, vectors.subcols(1, 2), &wanted), entries, "{}", case.name);
        for right in 1..3 {
            let products = [0, 1, 2].map(|term| case.product(term, right));
            for left in 0..3 {
                let error = |term: usize| {
                    rounded(&(exact(projected[term][(left, right - 1)]) - case.dot(left, &products[term]))).abs()
                };
                let bound = profiles[left].projection_error * profiles[right].projection_error;
                assert!((0..TERMS).map(error).sum::<f64>() <= bound.get(), "{}", case.name);
            }
            let energy = projected[0][(right, right - 1)];
            assert!(
                !case.is_regular || profiles[right].projection_error.get().powi(2) < 1e-11 * energy,
                "{}",
                case.name
            );
        }
    }
}

#[test]
fn rough_projections_are_within_the_roughness() {
    for case in &*CASES {
        let operator = &case.system.operator;
        let (energies, mut vectors) =
            (operator.project(case.vectors.as_ref(), case.vectors.as_ref()), case.vectors.clone());
        (0..3).for_each(|a| vectors.col_as_slice_mut(a).iter_mut().for_each(|x| *x /= energies[0][(a, a)].sqrt()));
        // Enough pairs for single precision to be worth while.
        let pairs: Vec<_> = (0..27).map(|at| (at % 3, at / 3 % 3)).collect();
        let [precise, rough] = [false, true].map(|is_rough| {
            let wanted = certnet_affine::Entries { terms: (0..TERMS).collect(), pairs: pairs.clone(), is_rough };
            operator.project_some(vectors.as_ref(), vectors.as_ref(), &[wanted])
        });
        let errors = precise.iter().zip(rough).map(|(precise, rough)| (precise - rough).abs()).collect::<Vec<_>>();
        let worst = errors.chunks(TERMS).map(|errors| errors.iter().sum()).fold(0.0, f64::max);
        let roughness = operator.roughness().get();
        assert!(1e-10 < worst && worst <= roughness && roughness < 1e-4, "{}: {worst} {roughness}", case.name);
    }
}

#[test]
fn assembly_and_multiplication_match_the_exact_matrices() {
    for case in &*CASES {
        let operator = &case.system.operator;
        for count in [1, 3, 8, 16] {
            let points = Mat::from_fn(2, count, |j, point| ((1 + j + 2 * point) as f64).sin());
            let mut values = vec![f64::NAN; operator.pattern().rows.len() * count];
            operator.assemble(points.as_ref(), &mut values);
            let y = [1.0, points[(0, count - 1)], points[(1, count - 1)]];
            let entry = |at| (0..TERMS).map(|term| y[term] * rounded(&case.matrices[term][&at])).sum::<f64>();
            let expected: Vec<f64> = operator.pattern().entries().map(entry).collect();
            let tolerance = 1e-10 * expected.iter().fold(0.0, |most, x| x.abs().max(most));
            assert_close(&values[count - 1..].iter().step_by(count).copied().collect::<Vec<_>>(), &expected, tolerance);
            if count == 1 {
                let products = [0, 1, 2].map(|term| case.product(term, 0));
                let row = |row: usize| (0..TERMS).map(|term| y[term] * rounded(&products[term][row])).sum();
                let expected: Vec<f64> = (0..operator.nodes()).map(row).collect();
                assert_close(&operator.multiply(&y[1..], case.vectors.col_as_slice(0)), &expected, tolerance);
            }
        }
    }
}

/// Σ_ν |computed − exact| is within the load's bound in each row, and that bound is far below the load.
fn check_load(case: &Case, load: &Load, expected: &Vector) {
    let mut differences = expected.clone();
    for (index, vector) in &load.terms {
        vector.entries().for_each(|(row, value)| *differences.entry((index.clone(), row)).or_default() -= exact(value));
    }
    let mut room = vec![0.0; case.vectors.nrows()];
    load.rounding.add_to(&mut room, 1.0);
    let size = expected.values().fold(0.0, |most, x| rounded(x).abs().max(most));
    assert!(!case.is_regular || room.iter().all(|&bound| bound < 1e-11 * size), "{}", case.name);
    differences.iter().for_each(|((_, row), difference)| room[*row] -= rounded(difference).abs());
    assert!(room.iter().all(|&room| room >= 0.0), "{}: {room:?}", case.name);
}

#[test]
fn loads_and_outputs_are_within_their_bounds() {
    for case in &*CASES {
        check_load(case, &case.system.drive.load, &case.load[0]);
        let mut unlisted = vec![0.0; case.vectors.nrows()];
        case.system.drive.load.unlisted.add_to(&mut unlisted, 1.0);
        assert!(case.load[1].iter().all(|((_, row), change)| rounded(change).abs() <= unlisted[*row]), "{}", case.name);
        for (at, (output, expected)) in case.system.outputs.iter().zip(&case.outputs).enumerate() {
            let Output::Linear(Functional { drive, constant, constant_error, .. }) = output else {
                panic!("not linear")
            };
            check_load(case, &drive.load, expected);
            let inflow =
                |index: &MultiIndex| sum(case.inflow.iter().filter(|(key, _)| key.0 == *index).map(|(_, x)| x.clone()));
            let errors: Vec<f64> =
                constant.terms().iter().map(|(index, c)| rounded(&(inflow(index) + exact(*c))).abs()).collect();
            assert_eq!(errors.len(), if at == 0 { 6 } else { 0 });
            assert!(errors.iter().sum::<f64>() <= constant_error.get().min(1e-9), "{}", case.name);
        }
    }
}

#[test]
fn sums_do_not_depend_on_the_threads() {
    let space = unit_box(2, 70, Order::P1);
    let slope = values(&space.cell_sites(), |x| 0.5 * (9.0 * x[0]).sin());
    let diffusion = Diffusion::Isotropic(Field::affine(Values::Uniform(1.0), [slope]));
    let problem = Problem { parameters: 1, diffusion, reaction: Field::constant(1.0), ..laplace() };
    let operator = problem.discretise(&space).unwrap().system.operator;
    let vectors = Mat::from_fn(operator.nodes(), 70, |row, k| ((row * (k + 1)) as f64).sin());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            (
                operator.project(vectors.as_ref(), vectors.as_ref()),
                operator.profiles(vectors.as_ref()).remove(0).actions,
            )
        })
    });
    assert_eq!(one, three);
}

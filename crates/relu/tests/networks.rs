//! Networks against their definitions, in exact rationals.

use certnet_relu::{Error, Layer, Network, Rational, rational};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A layer from its rows, each with its bias last.
fn dense(rows: &[impl AsRef<[f64]>]) -> Layer {
    let mut layer = Layer::new(rows[0].as_ref().len() - 1);
    for (bias, weights) in rows.iter().filter_map(|row| row.as_ref().split_last()) {
        layer.push((0..).zip(weights.iter().copied()), *bias);
    }
    layer
}

/// The hat 2 relu(x) − 4 relu(x − 1/2).
fn hat() -> Network {
    Network::new(vec![dense(&[[1.0, 0.0], [1.0, -0.5]]), dense(&[[2.0, -4.0, 0.0]])]).unwrap()
}

fn exact(x: &[f64]) -> Vec<Rational> {
    x.iter().copied().map(rational).collect()
}

/// Networks of width two, whose weights are all short, so that their products are exact, or all of 53 bits.
fn network() -> impl Strategy<Value = Network> {
    let rows = prop::collection::vec(prop::array::uniform2(prop::array::uniform3(-2.0..2.0f64)), 1..4);
    (rows, any::<bool>()).prop_map(|(layers, short)| {
        let shorten = |weight: f64| if short { (4.0 * weight).round() / 4.0 } else { weight };
        Network::new(layers.iter().map(|rows| dense(&rows.map(|row| row.map(shorten)))).collect()).unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn combinations_are_exact(f in network(), g in network(), x in prop::array::uniform4(-3.0..3.0)) {
        let (both, x, z) = (exact(&x), exact(&x[..2]), exact(&x[2..]));
        prop_assert_eq!(f.then(&g)?.exact(&x), g.exact(&f.exact(&x)));
        prop_assert_eq!((f.padded(4).depth(), f.padded(4).exact(&x)), (4, f.exact(&x)));
        let parts = [f.clone(), g.clone()];
        prop_assert_eq!(Network::parallel(&parts)?.exact(&x), [f.exact(&x), g.exact(&x)].concat());
        prop_assert_eq!(Network::stacked(&parts)?.exact(&both), [f.exact(&x), g.exact(&z)].concat());
    }

    #[test]
    fn pieces_tile_the_square_and_the_network_is_affine_on_each(f in network()) {
        let square = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|corner| exact(&corner));
        let mut twice_the_area = Rational::ZERO;
        for piece in f.pieces(&square).corners() {
            let count = Rational::from(piece.len());
            let (mut centre, mut mean) = (exact(&[0.0; 2]), exact(&[0.0; 2]));
            for (a, b) in piece.iter().zip(piece.iter().cycle().skip(1)) {
                twice_the_area += &a.point[0] * &b.point[1] - &a.point[1] * &b.point[0];
                for axis in 0..2 {
                    centre[axis] += &a.point[axis] / &count;
                    mean[axis] += &a.values[axis] / &count;
                }
            }
            prop_assert_eq!(f.exact(&centre), mean);
        }
        prop_assert_eq!(twice_the_area, Rational::from(8));
    }
}

#[test]
fn composition_adds_a_layer_only_where_it_would_round() {
    let scale = |factor: f64| Network::new(vec![dense(&[[factor, 0.0]])]).unwrap();
    for (a, b, depth) in [(0.1, 4.0, 0), (0.1, 0.3, 1), (1e-200, 1e-200, 1), (1e200, 1e200, 1)] {
        let product = scale(a).then(&scale(b)).unwrap();
        assert_eq!((product.depth(), product.exact(&[Rational::ONE])), (depth, vec![rational(a) * rational(b)]));
    }
}

#[test]
fn three_hats_make_four_teeth() {
    let teeth = hat().then(&hat()).unwrap().then(&hat()).unwrap();
    assert_eq!((teeth.depth(), teeth.units()), (3, 6));
    let found = teeth.padded(5).breakpoints(Rational::ZERO, Rational::ONE);
    let expected = (0..=8).map(|k| exact(&[f64::from(k) / 8.0, f64::from(k % 2)]));
    assert!(found.into_iter().map(|corner| [corner.point, corner.values].concat()).eq(expected));
}

#[test]
fn a_switch_that_changes_no_slope_is_no_breakpoint() {
    let identity = Network::new(vec![dense(&[[1.0, 0.0]])]).unwrap().padded(1);
    assert_eq!(identity.breakpoints(-Rational::ONE, Rational::ONE).len(), 2);
}

#[test]
fn the_largest_distance_may_lie_inside_a_piece() {
    // 2x − 3x² peaks at x = 1/3.
    let pieces = hat().pieces(&[exact(&[0.0]), exact(&[0.6])]);
    assert_eq!(pieces.distance(|x| Rational::from(3) * &x[0] * &x[0]), Rational::ONE / Rational::from(3));
}

#[test]
fn an_irrational_input_gives_any_precision() {
    let root_half = |bits: usize| {
        let (mut root, mut step) = (Rational::ZERO, Rational::ONE);
        for _ in 0..bits {
            step /= Rational::from(2);
            root = Some(&root + &step).filter(|next| next * next < rational(0.5)).unwrap_or(root);
        }
        vec![root]
    };
    // hat(hat(√½)) = 4 √½ − 2, so v is within e of it if (v + 2 − e)² ≤ 8 ≤ (v + 2 + e)².
    for bits in [3, 60, 300] {
        let shifted = &hat().then(&hat()).unwrap().to_precision(bits, root_half)[0] + Rational::from(2);
        let error = rational(0.5f64.powi(bits as i32));
        assert!((&shifted - &error).sqr() <= Rational::from(8) && Rational::from(8) <= (shifted + error).sqr());
    }
}

#[test]
fn broken_layers_are_refused() {
    let single = |columns: &[u32], weight: f64| {
        let count = columns.len();
        Network::new(vec![Layer::from_csr(2, vec![0, count as u32], columns.into(), vec![weight; count], vec![0.0])?])
    };
    assert!(single(&[0, 1], 1.0).is_ok());
    for columns in [[1, 0], [1, 1], [0, 2]] {
        assert_eq!(single(&columns, 1.0), Err(Error::BadColumns { layer: 0, row: 0, inputs: 2 }));
    }
    assert_eq!(single(&[0], f64::NAN), Err(Error::NotFinite { layer: 0, row: 0 }));
    for starts in [vec![], vec![1, 1], vec![0, 2], vec![0, 1, 1]] {
        assert_eq!(Layer::from_csr(1, starts, vec![0], vec![1.0], vec![0.0]), Err(Error::BadRowStarts));
    }
    assert_eq!(Network::new(Vec::new()), Err(Error::NoLayers));
    assert_eq!(Network::new(vec![Layer::new(1), Layer::new(1)]), Err(Error::Width { layer: 1, takes: 1, given: 0 }));
}

#[test]
fn repeated_columns_are_added_only_if_that_is_exact() {
    let sum = |a, b| {
        let mut layer = Layer::new(1);
        layer.push([(0, a), (0, b)], 0.0);
        Network::new(vec![layer]).map(|network| network.output().weights().to_vec())
    };
    assert_eq!((sum(0.25, 0.5), sum(0.1, -0.1)), (Ok(vec![0.75]), Ok(vec![])));
    assert!(sum(0.1, 0.2).is_err());
}

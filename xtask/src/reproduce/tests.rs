//! A wrong construction must fail the command.

use certnet_gpc::Basis;
use certnet_relu::{Layer, Network};
use clap::Parser;

use super::*;
use crate::Command;

/// Whether the command succeeds for one statement, and its table of checks.
fn outcome(statement: &str, constructions: Constructions) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    let words = ["xtask", "reproduce", statement, "--quick", "-o", folder.path().to_str().unwrap()];
    let Command::Reproduce(args) = Command::parse_from(words) else { unreachable!() };
    let succeeded = reproduce(&args, constructions).is_ok();
    (succeeded, std::fs::read_to_string(folder.path().join("checks.csv")).unwrap())
}

fn assert_caught(statement: &str, wrong: Constructions) {
    let (succeeded, checks) = outcome(statement, wrong);
    assert!(!succeeded && checks.contains("FAILS") && !checks.contains("runs to its end"), "{checks}");
    let (succeeded, checks) = outcome(statement, LIBRARY);
    assert!(succeeded && !checks.contains("FAILS"), "{checks}");
}

/// The same claimed error, for a network whose output is multiplied by `factor`.
fn scaled(built: Built, factor: f64) -> Built {
    let mut layer = Layer::new(1);
    layer.push([(0, factor)], 0.0);
    built.map(|built| Approximation {
        network: built.network.then(&Network::new(vec![layer]).unwrap()).unwrap(),
        ..built
    })
}

#[test]
fn a_square_that_is_off_by_one_bit_fails() {
    assert_caught("equation-3.4", Constructions { square: |m| scaled(paper::square(m), 1f64.next_up()), ..LIBRARY });
}

#[test]
fn the_misprinted_product_fails() {
    // M² / 8 in place of 2 M².
    let product = |range, accuracy| scaled(paper::product(range, accuracy), 1.0 / 16.0);
    assert_caught("proposition-3.1", Constructions { product, ..LIBRARY });
}

#[test]
fn a_tree_that_is_coarser_than_it_claims_fails() {
    let product_tree = |n, accuracy| {
        Ok(Approximation { error: paper::product_tree(n, accuracy)?.error, ..paper::product_tree(n, 4.0 * accuracy)? })
    };
    assert_caught("corollary-3.3", Constructions { product_tree, ..LIBRARY });
}

#[test]
fn a_network_that_loses_its_smallest_term_fails() {
    let holomorphic = |polynomial: &Polynomial, p| {
        let smallest = polynomial.terms().iter().map(|term| term.1).fold(f64::INFINITY, f64::min);
        let others = polynomial.terms().iter().filter(|term| term.1 > smallest).cloned();
        paper::holomorphic(&Polynomial::new(Basis::Monomial, polynomial.dimension(), others), p)
    };
    assert_caught("theorem-3.6", Constructions { holomorphic, ..LIBRARY });
}

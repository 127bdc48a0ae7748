use certnet_affine::{MarketFault, MatrixFault, MatrixProblem, Place, SparseMatrix};
use rand::RngExt;

use crate::grid::{random, scaled, vector};

const GENERAL: &str = "%%MatrixMarket matrix coordinate real general\n2 2 4\n1 1 4\n2 1 -1.5\n1 2 -1.5\n2 2 3\n";
const SAME_MATRIX: [&str; 6] = [
    GENERAL,
    "%%MatrixMarket matrix coordinate real symmetric\n% a comment\n\n2 2 3\n1 1 4\n2 1 -1.5\n2 2 3",
    "%%matrixmarket MATRIX Coordinate Double Symmetric\r\n 2\t2 3\r\n1 1 +4.\r\n1 2 -.15D+01\r\n2 2 3E0\r\n\r\n",
    "%%MatrixMarket matrix coordinate real symmetric\n2 2 4\n1 1 1\n2 1 -1.5\n2 2 3\n1 1 3\n",
    "%%MatrixMarket matrix array real general\n2 2\n4\n-1.5\n-1.5\n3\n",
    "%%MatrixMarket matrix array real symmetric\n2 2\r4\r-1.5\r3\r",
];

fn system_fault(matrix: SparseMatrix, load: SparseMatrix) -> Option<(Place, MatrixFault)> {
    let (matrices, loads) = (vec![scaled(matrix, &[1.0])], vec![scaled(load, &[1.0])]);
    let error = MatrixProblem { parameters: 0, matrices, loads, outputs: Vec::new() }.system().err()?;
    Some((error.place, error.fault))
}

#[test]
fn every_way_to_write_a_matrix_gives_the_same_one() {
    for text in SAME_MATRIX {
        let matrix: SparseMatrix = text.parse().unwrap();
        let mut dense = [[0.0; 2]; 2];
        matrix.entries().iter().for_each(|&(i, k, value)| dense[i as usize][k as usize] += value);
        assert_eq!(dense, [[4.0, -1.5], [-1.5, 3.0]], "{text}");
    }
    let array: SparseMatrix = "%%MatrixMarket matrix array integer general\n2 2\n1\n2\n0\n4".parse().unwrap();
    assert_eq!(array.entries(), [(0, 0, 1.0), (1, 0, 2.0), (1, 1, 4.0)]);
    let awkward = vector(3, |node| [0.1 + 0.2, -1e-300, 1.0 / 3.0][node]);
    assert_eq!(awkward.to_string().parse(), Ok(awkward));
}

#[test]
fn faults_have_a_line_and_a_cause() {
    let cases = [
        ("%%MatrixMarket ", "", 1, "starts with a line like"),
        ("real", "complex", 1, "`complex` in the header"),
        ("real", "pattern", 1, "`pattern` in the header"),
        ("general", "symmetric", 5, "entries in both"),
        ("2 2 4", "2 2", 2, "rows, columns and entries"),
        ("2 2 4", "2 2 99999999999999", 6, "after 4 of its 99999999999999"),
        ("2 2 4", "99999999999 2 4", 2, "1 to 50000000 rows"),
        ("2 2 4", "2 2 3", 6, "more than the 3"),
        ("1 1 4", "0 0 4", 3, "count from 1"),
        ("1 1 4", "1 1 4,5", 3, "decimal point"),
        ("1 1 4", "1 1 nan", 3, "not a finite number"),
        ("1 1 4", "1;1;4", 3, "separated by blanks"),
    ];
    for (old, new, line, cause) in cases {
        let error = GENERAL.replace(old, new).parse::<SparseMatrix>().unwrap_err();
        assert!(error.line == line && error.to_string().contains(cause), "{new}: {error}");
    }
    assert!(matches!(SparseMatrix::new(2, 2, vec![(2, 0, 1.0)]), Err(MarketFault::Outside { row: 3, .. })));
}

#[test]
fn a_system_checks_shapes_and_symmetry_up_to_rounding() {
    let fault = |old, new| system_fault(GENERAL.replace(old, new).parse().unwrap(), vector(2, |_| 1.0));
    assert_eq!(fault("2 1 -1.5", "2 1 -1.500000000000003"), None);
    let lopsided = MatrixFault::NotSymmetric { row: 2, column: 1, value: -1.5001, mirror: -1.5 };
    assert_eq!(fault("2 1 -1.5", "2 1 -1.5001"), Some((Place::Matrix(0), lopsided)));
    assert_eq!(fault("2 2 4", "50000000 50000000 4"), Some((Place::Matrix(0), MatrixFault::EmptyDiagonal { row: 3 })));
    assert!(matches!(fault("2 2 4", "2 3 4"), Some((_, MatrixFault::MatrixShape { .. }))));
    assert_eq!(fault("1 1 4", "1 1 4e200"), Some((Place::Matrix(0), MatrixFault::TooLarge)));
    let long = system_fault(GENERAL.parse().unwrap(), vector(3, |_| 1.0));
    assert_eq!(long, Some((Place::Load(0), MatrixFault::VectorShape { rows: 3, columns: 1, size: 2 })));
}

#[test]
fn damaged_text_never_panics() {
    let splices = ["", "0", "9", "-", "\n", " ", "%", "e999", "49999999", "18446744073709551615", "é", "array"];
    let (mut rng, mut read) = (random(7), 0);
    for round in 0..30_000 {
        let mut text: Vec<char> = SAME_MATRIX[round % SAME_MATRIX.len()].chars().collect();
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(text.len() / 2..text.len());
            let end = text.len().min(start + rng.random_range(0..3));
            text.splice(start..end, splices[rng.random_range(0..splices.len())].chars());
        }
        let text: String = text.into_iter().collect();
        match text.parse::<SparseMatrix>() {
            Ok(matrix) => read += usize::from(system_fault(matrix, vector(2, |_| 1.0)).is_none()),
            Err(error) => assert!((1..=text.split(['\n', '\r']).count()).contains(&error.line), "{text}"),
        }
    }
    assert!((1000..20_000).contains(&read), "{read}");
}

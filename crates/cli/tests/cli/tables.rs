//! Tables as people and their programs save them.

use std::fmt::Write;

use certnet_cli::table::{Block, Error, Reader};

use crate::support::Folder;

fn read(contents: impl AsRef<[u8]>, names: &[&str]) -> Result<Block, Error> {
    let folder = Folder::new();
    Reader::open(&folder.write("t.csv", contents), names)?.read_all()
}

#[track_caller]
fn assert_reads(names: &[&str], values: &[f64], tables: &[&str]) {
    for table in tables {
        assert_eq!(
            read(table, names).map(|block| block.values).map_err(|e| e.to_string()),
            Ok(values.into()),
            "{table:?}"
        );
    }
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_numbers() {
    assert_reads(
        &["k", "h"],
        &[0.5, -12.25, 1.0, 2e-3],
        &[
            "0.5,-12.25\n1,2e-3\n",
            "0.5,-12.25\r\n1,2e-3",
            "k,h\r0.5,-12.25\r1,2e-3\r",
            "\u{feff}k,h\n0.5,-12.25\n1,2e-3\n",
            " H , K \n-12.25 , +.5\n2E-3, 1.\n",
            "k (W/mK),h [W/m2K]\n0.5,\u{2212}12.25\n1,2D-3\n",
            "\"k\",\"h\"\n\"0,5\",\"-12,25\"\n\"1\",\"0,002\"\n",
            "sep=;\nk;h\n0,5;-12,25\n1;2,00E-03\n",
            "0,5;-12,25\n1;0,002\n",
            "0,5\t-12,25\n1\t0,002\n",
            "k|h\n0.5|-12.25\n1|0.002\n",
            "   0.5  \t-12.25\n   1.0    0.002  \n",
            "Points for the plate,,\n,,\nk,h,\n0.5,-12.25,\n,,\n\n1,0.002,\n,,\n",
            "Values of h and k\n\nh k\n-12.25 0.5\n0.002 1\n",
            "Run 5 of the plate\n0.5,-12.25\n# a comment, with a comma\n1,0.002\n",
            ";;\n;0,5;-12,25\n;1;0,002\n",
            "note,h,k\n\"two\nlines, \"\"quoted\"\"\",-12.25,0.5\n5\" pipe,0.002,1\n",
            "```csv\nk,h\n0.5,-12.25\n1,0.002\n```\n",
            "id,k,h\na,0.5,-12.25\n#b,7,7\n\"c\",1,0.002\n",
            "h / (W/m2K),k in W/mK\n-12.25,0.5\n0.002,1\n",
            "h;k\n[1/s];°C\n-12,25;0,5\n0,002;1\n",
            "| h | k |\n|---|--:|\n| -12.25 | 0.5 |\n| 0.002 | 1 |\n",
            "h,k\n-12.25,0.5\nh,k\n0.002,1\n",
            // COMSOL and Dakota
            "% Date: Jan 2 2027, 14:00\n% h (W/(m^2 K))   k (1)\n-12.25   0.5\n0.002   1\n",
            "%eval_id interface h k\n1 NO_ID -12.25 0.5\n2 NO_ID 0.002 1\n",
            // numpy.savetxt
            "# h k\n-1.225e+01 5.0e-01\n2.0e-03 1.0e+00\n",
            "# h,k\n-1.225e+01 5.0e-01\n2.0e-03 1.0e+00\n",
            "# h k\n-1.225e+01,5.0e-01\n2.0e-03,1.0e+00\n",
            "# my points\n0.5 -12.25\n1 0.002\n",
            // pandas
            ",k,h\n7,0.5,-12.25\n3,1.0,0.002\n",
            ",0,1\n7,0.5,-12.25\n3,1.0,0.002\n",
            "0,0.5,-12.25\n1,1.0,0.002\n",
            // R
            "\"\",\"h\",\"k\"\n\"1\",-12.25,0.5\n\"2\",0.002,1\n",
            "\"\";\"V1\";\"V2\"\n\"1\";0,5;-12,25\n\"2\";1;0,002\n",
            "\"h\" \"k\"\n\"1\" -12.25 0.5\n\"2\" 0.002 1\n",
            "\"V1\" \"V2\"\n\"1\" 0.5 -12.25\n\"2\" 1 0.002\n",
        ],
    );
    assert_reads(
        &["k"],
        &[0.0, 1.5],
        &["0\n1.5\n", "k\n0\n1,5\n", "K\n0,0\n1,5\n", ",k\n0,0\n1,1.5\n", "My points\n0\n1.5"],
    );
    assert_reads(&["k"], &[0.5, 1.5], &["k\n0,5\n1,5\n", "k\n\"0,5\"\n\"1,5\"\n", "\"k\"\n\"1\" 0.5\n\"2\" 1.5\n"]);
    assert_reads(&["k", "h"], &[1234.5, 1.234], &["k;h\n1.234,5;1,234\n", "k,h\n\"1,234.5\",1.234\n"]);
    assert_reads(&["T", "t"], &[1.0, 2.0], &["t,T\n2,1\n"]);
    assert_reads(&["k", "h"], &[0.0, 1.0, 0.5, 0.5], &["0,1\n0.5,0.5\n"]);
    assert_reads(&["a", "b", "c"], &[0.123456789012, 2.0, 3.0], &["0,1,2\n0.123456789012,2.0,3.0\n"]);
    assert_reads(&["k", "h"], &[], &["k,h\n"]);
}

#[test]
fn utf16_is_read_in_both_byte_orders() {
    let units = || "\u{feff}λ\th\r\n0,5\t2\r\n".encode_utf16();
    for bytes in [units().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), units().flat_map(u16::to_be_bytes).collect()]
    {
        assert_eq!(read(bytes, &["h", "λ"]).unwrap().values, [2.0, 0.5]);
    }
}

#[test]
fn faults_are_named_with_their_line() {
    let two = [
        ("", "found no header and no row"),
        ("kk,h\n1,2\n", ":1: the header has no column `k`"),
        ("a,b\n1,2\n", ":1: the header has no column `k`"),
        ("# h,kk\n1,2\n", ":1: the header has no column `k`"),
        ("k,h,k\n1,2,3\n", ":1: the header has two columns for `k`"),
        ("0.5,0.5,0.5\n", ":1: this row has 3 columns, but needs 2"),
        ("0.5\n", ":1: this row has 1 column, but needs 2"),
        ("k,h\n1,2\n\n3\n", ":4: this row has 1 column, but the table has 2"),
        ("k,h\n0,5,2\n1,5,3\n", ":2: this row has 3 columns, but the table has 2; if it has decimal commas"),
        ("k,h\r\n1,2\r\n3,\r\n", ":3: `h` has no value"),
        ("k,h\nNA,n/a\n1,2\n", ":2: `k` is `NA`"),
        ("k,h\n1x,2x\n1,2\n", ":2: `k` is `1x`"),
        ("k,h\nW,2\n1,2\n", ":2: `k` is `W`"),
        ("0.5,\n1,2\n", ":1: this row has 1 column"),
        ("0.5,abc\n1,2\n", ":1: `h` is `abc`, which is not a number"),
        ("0.5,abc\n", ":1: `h` is `abc`, which is not a number"),
        ("k,h\n1,2\n#N/A,2\n", ":3: `k` is `#N/A`"),
        ("k,h\n1,2\n1,2e\n", ":3: `h` is `2e`"),
        ("k\th\n1,234\t2\n", ":2: `k` is `1,234`, whose mark could"),
        ("k;h\n0,5;1.234\n", ":2: `h` is `1.234`, whose mark could"),
        ("0,1\n0.123456789012,0.5\n", ":1: `0,1` could be a point or the column numbers"),
        ("k,h\n1,2\n1,--2\n", ":3: `h` is `--2`"),
        ("k;h\n0,5;1\n0,5;1.234\n", ":3: `h` is `1.234`, whose mark could"),
        ("PK\x03\x04", "zip archive"),
        ("k\0,\0h\0", "neither text nor"),
    ];
    let one = [("1,5\n2,5\n", ":1: `1,5` could be two numbers or one"), ("0.5x\n1\n", ":1: `k` is `0.5x`")];
    for (names, cases) in [(&["k", "h"][..], &two[..]), (&["k"], &one)] {
        for (table, message) in cases {
            let error = read(table, names).expect_err(table).to_string();
            assert!(error.contains(message), "{table:?} gave: {error}");
        }
    }
}

#[test]
fn rows_and_lines_carry_across_blocks() {
    const ROWS: usize = 300_000;
    for (note, lines_in_a_row) in [("0", 1), ("\"a\nb\"", 2)] {
        let mut table = "k,note,h\r\n".to_owned();
        (0..ROWS).for_each(|row| write!(table, "{row},{note},{row}.5\r\n").unwrap());
        let block = read(&table, &["h", "k"]).unwrap();
        assert!(block.values.iter().copied().eq((0..ROWS).flat_map(|row| [row as f64 + 0.5, row as f64])));
        assert!(block.lines.iter().copied().eq((0..ROWS).map(|row| 2 + row * lines_in_a_row)));
        let error = read(table + "1,0,x\r\n", &["h", "k"]).unwrap_err();
        assert_eq!(error.place.line, Some(2 + ROWS * lines_in_a_row));
    }
}

#[test]
fn an_endless_row_is_refused() {
    let error = read(format!("k\n1\n2\n3\n{}", "1".repeat(20 << 20)), &["k"]).unwrap_err();
    assert!(error.to_string().contains(":5: this row is longer than the limit"), "{error}");
}

#[test]
fn a_column_can_hold_names() {
    let folder = Folder::new();
    for table in [
        "Sigma;Output;Value\n0,1;peak;3\n2;t2;4,5\n",
        "peak,3,0.1\nt2,4.5,2\n",
        "output,value,sigma\n,K,K\npeak,3,0.1\nt2,4.5,2\n",
    ] {
        let mut reader = Reader::open_labelled(&folder.write("t.csv", table), &["output", "value", "sigma"]).unwrap();
        let block = reader.read_all().unwrap();
        assert_eq!((block.labels, block.values), (vec!["peak".into(), "t2".into()], vec![3.0, 0.1, 4.5, 2.0]));
    }
}

fn array(descr: &str, fortran: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [&b"\x93NUMPY\x01\x00"[..], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &Vec::from_iter(data)].concat()
}

#[test]
fn arrays_of_any_order_and_type_give_the_same_numbers() {
    let rows = [1.0, -2.0, 3.0, 4.0, 5.0, 6.0];
    for bytes in [
        array("'<f8'", "False", "(3, 2)", rows.map(f64::to_le_bytes).concat()),
        array("'>f4'", "False", "(3, 2)", rows.map(|x| (x as f32).to_be_bytes()).concat()),
        array("'<i8'", "True", "(3, 2)", [1, 3, 5, -2, 4, 6].map(i64::to_le_bytes).concat()),
    ] {
        assert_eq!(read(bytes, &["k", "h"]).unwrap().values, rows);
    }
    const ROWS: u32 = 200_000;
    let long = array("'<u4'", "True", "(200000, 2)", (0..2 * ROWS).flat_map(u32::to_le_bytes));
    assert!(
        read(long, &["k", "h"]).unwrap().values.into_iter().eq((0..ROWS).flat_map(|i| [i, i + ROWS].map(f64::from)))
    );
}

#[test]
fn unusable_arrays_are_refused() {
    for (bytes, message) in [
        (array("'<f8'", "False", "(2, 3)", [0; 48]), "has the shape [2, 3]"),
        (array("'<f8'", "False", "(99999999999999, 2)", [0; 48]), "cut short"),
        (array("'<c16'", "False", "(1, 2)", [0; 32]), "real numbers"),
        (array("[('k', '<f8'), ('h', '<f8')]", "False", "(1,)", [0; 16]), "real numbers"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "cut short"),
    ] {
        let error = read(bytes, &["k", "h"]).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

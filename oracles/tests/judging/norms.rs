//! What two runs of a job without a fault teach.

use lakequake_history::rows::sorted_cells;
use lakequake_history::{Row, TableState, Value};
use lakequake_oracles::{Norm, Order, Passage};

const COLUMNS: [&str; 3] = ["id", "cents", "extra"];
const NOW: i64 = 1_800_000_000;

/// The columns that are left out after these two runs, or why nothing can be learnt.
fn learnt(given: &[&str], runs: [&[[i64; 3]]; 2]) -> Result<Vec<String>, String> {
    let mut norm = Norm::new(&Vec::from_iter(given.iter().map(|it| it.to_string())));
    for rows in runs {
        let row = |values: &[i64; 3]| {
            let cells = COLUMNS
                .iter()
                .zip(values)
                .map(|(&name, &it)| (name.to_owned().into(), Value::Integer(it)));
            Row::foreign(sorted_cells(cells.collect()))
        };
        let (columns, added) = (COLUMNS.map(String::from).into(), rows.iter().map(row).collect());
        let end = TableState { columns, added, ..TableState::default() };
        norm.learn(Order::Alone, [("t".into(), Passage { on_the_way: end.clone(), end })].into())?;
    }
    Ok(norm.ignored()["t"].iter().cloned().collect())
}

#[test]
fn only_the_columns_that_differ_are_left_out() {
    let first = [[1, 10, NOW], [2, 20, NOW]];
    assert_eq!(learnt(&[], [&first, &first]), Ok(vec![]));
    assert_eq!(learnt(&[], [&first, &[[1, 10, NOW + 1], [2, 20, NOW + 1]]]).unwrap(), ["extra"]);
    assert_eq!(learnt(&["CENTS"], [&first, &first]).unwrap(), ["cents"]);
}

#[test]
fn serial_numbers_that_go_to_other_rows_are_left_out() {
    let runs: [&[_]; 2] = [&[[1, 10, 1], [2, 20, 2]], &[[1, 10, 2], [2, 20, 1]]];
    assert_eq!(learnt(&[], runs).unwrap(), ["extra"]);
}

#[test]
fn other_rows_teach_nothing() {
    let first = [[1, 10, NOW]];
    let more = learnt(&[], [&first, &[[1, 10, NOW], [2, 20, NOW]]]);
    assert_eq!(more.unwrap_err(), "t had 1 row more after one of them");
    let next_batch = learnt(&[], [&first, &[[2, 20, NOW]]]).unwrap_err();
    assert!(next_batch.starts_with("t had other values in 1 row"), "{next_batch}");
}

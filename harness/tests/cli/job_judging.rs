//! What `lakequake job` learns of a job, and what it then holds against it.

use serde_json::json;

use crate::rig::Desk;

const KILL: &str = "--only kill_after:commit.write.1";

#[test]
fn load_times_and_ids_are_left_out_and_named() {
    let job = "rows = read(BATCH)
rows = rows.append_column('loaded_at', [[datetime.datetime.now(datetime.timezone.utc)] * len(rows)])
rows = rows.append_column('load_id', [[str(uuid.uuid4()) for _ in range(len(rows))]])
merge(rows) if sys.argv[1:] else write_deltalake(ORDERS, rows, mode='append', schema_mode='merge')";
    let Some(desk) = Desk::with_job(job) else { return };
    desk.job("safe", KILL, "job.py merging").exits(0).says("Not compared: load_id, loaded_at");
    assert_eq!(
        desk.result("safe")["job"]["tables"][1]["ignored_columns"],
        json!(["load_id", "loaded_at"])
    );
    desk.job("unsafe", KILL, "job.py").exits(1).says("120 rows were doubled");
}

#[test]
fn new_columns_may_come_in_another_order_each_time() {
    let job = "rows = read(BATCH)
for name in ['a', 'b'][::-1 if runs_so_far() in (1, 2) else 1]: rows = rows.append_column(name, rows['cents'])
write_deltalake(f'{ROOT}/wide', rows, mode='overwrite')";
    let Some(desk) = Desk::with_job(job) else { return };
    desk.job("run", KILL, "job.py").exits(0);
}

#[test]
fn a_date_that_changes_after_the_first_two_runs_is_no_finding() {
    let job = "day = datetime.date(2026, 3, 1 + (runs_so_far() >= 2))
merge(read(BATCH).append_column('load_date', [[day] * 120]))";
    let Some(desk) = Desk::with_job(job) else { return };
    desk.job("run", KILL, "job.py").exits(0).says("Not compared: load_date");
}

#[test]
fn polars_works_and_columns_may_have_any_name_and_type() {
    let job = "import polars as pl
rows = pl.read_delta(BATCH).select(key=pl.col('order_id').cast(str), payload='cents', origin=pl.lit(1, pl.Int8),
    tags=pl.concat_list('cents'), box=pl.struct('cents'))
rows.write_delta('s3://other-lake/out', mode=sys.argv[1])";
    let Some(desk) = Desk::with_job(job) else { return };
    desk.job("unsafe", KILL, "job.py append").exits(1).says("Extra:     key '1");
    assert_eq!(desk.blames("unsafe"), ["duplicate_rows application"]);
    desk.job(
        "safe",
        &format!("{KILL} --check 'select * from out where origin <> 1 or box.cents <> payload'"),
        "job.py overwrite",
    )
    .exits(0);
}

#[test]
fn a_swallowed_error_an_update_done_twice_and_a_job_that_cannot_recover_each_have_their_finding() {
    let job = "if sys.argv[1] == 'swallows':
    try: merge(read(BATCH))
    except Exception: pass
if sys.argv[1] == 'adds': DeltaTable(ORDERS).update({'cents': 'cents + 1'}, predicate='order_id < 3')
if sys.argv[1] == 'creates': write_deltalake(f'{ROOT}/copy', read(BATCH))";
    let Some(desk) = Desk::with_job(job) else { return };
    desk.job("swallows", "--only deny:commit.write.1", "job.py swallows").exits(1).says(
        "With its commit to orders refused, the job exited 0, but 120 rows were never written.",
    );
    desk.job("adds", KILL, "job.py adds").exits(1).says("3 rows ended with other values");
    desk.job("creates", KILL, "job.py creates").exits(1).says("never succeeded in 2 reruns");
    desk.job("once", &format!("{KILL} --retries 0"), "job.py creates").exits(0);
    let blames = ["swallows", "adds", "creates"].map(|run| desk.blames(run).concat());
    assert_eq!(
        blames,
        ["false_success", "wrong_values", "no_recovery"].map(|it| format!("{it} application"))
    );
}

#[test]
fn a_commit_that_the_library_repeats_is_the_librarys_fault() {
    let Some(desk) = Desk::with_example("append") else { return };
    desk.job("run", "--only error_after:commit.write.1", "unsafe.py")
        .exits(0)
        .says("The fault is the library's.");
    assert_eq!(desk.blames("run"), ["double_commit client"]);
}

#[test]
fn a_marker_is_part_of_each_trials_state() {
    let job = "import pyarrow.fs
s3, marker = pyarrow.fs.S3FileSystem(endpoint_override=os.environ['AWS_ENDPOINT_URL'], allow_bucket_creation=True), 'state/done/batch'
if s3.get_file_info(marker).is_file: sys.exit()
s3.create_dir('state/done')
s3.open_output_stream(marker).close()
assert [it.path for it in s3.get_file_info(pyarrow.fs.FileSelector('state', recursive=True))] == ['state/done', marker]
merge(read(BATCH))";
    let Some(desk) = Desk::with_job(job) else { return };
    desk.job("run", "--only kill_before:commit.write.1", "job.py").exits(1);
    assert_eq!(desk.blames("run"), ["lost_rows application"]);
}

#[test]
fn a_table_is_followed_through_a_drop_a_rename_and_a_rollback() {
    let Some(desk) = Desk::with_example("replace") else { return };
    let job = "import sys
from pyiceberg.catalog import load_catalog
catalog = load_catalog('default')
rows = catalog.load_table('shop.price_list').scan().to_arrow()
new = catalog.create_table_if_not_exists('shop.new', rows.schema)
new.overwrite(rows)
if catalog.table_exists('shop.prices'): catalog.drop_table('shop.prices')
catalog.rename_table('shop.new', 'shop.prices')";
    desk.write("job.py", job);
    desk.job("early", KILL, "job.py")
        .exits(0)
        .says("shop.prices: the job adds 50 rows and removes 50");
    desk.job("late", "--only kill_after:commit.delete.1", "job.py")
        .exits(1)
        .says("left shop.prices empty");

    let setup = "catalog.load_table('shop.prices').append(rows)";
    desk.write("seed.py", desk.read("seed.py") + setup);
    let job = "from pyiceberg.catalog import load_catalog
prices = load_catalog('default').load_table('shop.prices')
prices.manage_snapshots().rollback_to_snapshot(prices.snapshots()[0].snapshot_id).commit()";
    desk.write("job.py", job);
    desk.job("back", KILL, "job.py")
        .exits(0)
        .says("shop.prices: the job adds 0 rows and removes 50");
}

#[test]
fn a_check_must_return_no_row() {
    let Some(desk) = Desk::with_example("append") else { return };
    let unique =
        format!("{KILL} --check 'select order_id from orders group by 1 having count(*) > 1'");
    desk.job("safe", &unique, "safe.py").exits(0);
    desk.job("unsafe", &unique, "unsafe.py").exits(1).says("its query returned 120 rows");
    assert_eq!(desk.blames("unsafe"), ["duplicate_rows application", "gate_failed application"]);
    desk.run("check unsafe --out checked").exits(1).says("its query returned 120 rows");
    desk.job("old", "--check 'select * from orders where order_id = 5'", "safe.py")
        .exits(1)
        .says("With no fault");
    desk.job("typo", "--check 'select * from order'", "safe.py").exits(4).says("orders");
    desk.job("broken", "--check 'select ('", "safe.py").exits(2).says("--check");
    desk.job("column", "--ignore-column cent", "safe.py").exits(4).says("cents");
}

#[test]
fn beside_a_rival_the_end_must_be_that_of_a_serial_order() {
    let job = "rows = read(ORDERS)
write_deltalake(ORDERS, pa.table({'order_id': rows['order_id'], 'cents': rows['order_id']}), mode='overwrite')";
    let Some(desk) = Desk::with_job(job) else { return };
    let beside = |point| format!("--beside 'python safe.py' --only rival_{point}");
    desk.job("lost", &beside("before:data.read.1"), "job.py")
        .exits(1)
        .says("while the rival ran")
        .says("120 rows were lost");
    assert_eq!(desk.blames("lost"), ["isolation application"]);
    desk.job("after", &beside("after:commit.write.1"), "job.py").exits(0);
    desk.job("itself", &beside("before:commit.write.1"), "safe.py").exits(0);
    desk.job("alone", "--only rival_before:commit.write.1", "safe.py").exits(2).says("--beside");
}

#[test]
fn a_budget_that_leaves_trials_undone_is_no_pass() {
    let Some(desk) = Desk::with_job("import signal; signal.pause()") else { return };
    desk.job("run", "--budget 1s", "job.py").exits(3).says("the budget ended");
}

#[test]
fn a_reply_without_a_body_is_not_cut_short_and_proves_nothing_by_itself() {
    let Some(desk) = Desk::with_example("replace") else { return };
    desk.job("all", "--fault truncate_read", "safe.py").exits(0);
    assert_eq!(desk.result("all")["trials"]["inconclusive"], 0);
    desk.job("head", "--only truncate_read:manifest.read.1", "safe.py")
        .exits(3)
        .says("none of the faults applies");
}

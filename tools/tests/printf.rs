//! A full printf buffer loses only the overflow, and says so.

use std::process::Command;

use vulcl_tools::client::{Arg, Driver, Range, Session};

const ITEMS: usize = 1 << 17;
const SOURCE: &str = r#"kernel void k(global int *status) {
    int i = get_global_id(0);
    status[i] = printf("item %d %v3hld\n", i, (int3)(i) * (int3)(2, 3, 4));
}"#;

/// Runs in a process of its own, whose output the test below reads.
#[test]
#[ignore = "run by a_full_buffer_keeps_whole_records"]
fn flood() {
    let session = Session::new(Driver::default().open().unwrap(), 0).unwrap();
    let kernel = session.kernel(&session.build(SOURCE, "").unwrap(), "k").unwrap();
    let status = session.buffer(&vec![7i32; ITEMS]).unwrap();
    session.set_args(&kernel, &[Arg::Buffer(&status)]).unwrap();
    println!();
    session.wait(&session.launch(&kernel, &Range::new(&[ITEMS], &[])).unwrap()).unwrap();
    for (i, status) in session.read::<i32>(&status, ITEMS).unwrap().into_iter().enumerate() {
        assert!(matches!(status, 0 | -1));
        if status == 0 {
            println!("succeeded {i}");
        }
    }
}

#[test]
fn a_full_buffer_keeps_whole_records() {
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["flood", "--ignored", "--nocapture"])
        .output()
        .unwrap();
    let [out, errors] = [&child.stdout, &child.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(child.status.success(), "{errors}");
    let mut printed: Vec<&str> = out.lines().filter(|line| line.starts_with("item")).collect();
    let succeeded = out.lines().filter_map(|line| line.strip_prefix("succeeded ")?.parse::<usize>().ok());
    let mut expected: Vec<String> =
        succeeded.map(|i| format!("item {i} {},{},{}", 2 * i, 3 * i, 4 * i)).collect();
    printed.sort();
    expected.sort();
    assert!((10_000..ITEMS).contains(&expected.len()), "{} calls succeeded", expected.len());
    assert!(printed == expected, "what was printed is not what the calls that succeeded asked for");
    assert!(errors.contains("printf"), "the loss is not reported: {errors}");
}

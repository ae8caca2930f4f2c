//! `vulcl test` and `vulcl report`, on stand-ins for the outside suites.

use serde_json::Value;
use sha2::{Digest, Sha256};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, path::PathBuf};

/// Behaves as a CTS program does. The tests that it lists are in `$TESTS`.
const CTS_PROGRAM: &str = r#"#!/bin/sh
report() { echo "{\"results\": {\"$name\": \"$1\"}}" > "$CL_CONFORMANCE_RESULTS_FILENAME"; }
for name; do :; done
[ "$name" = --list ] && { set -f; printf '\t%s\n' $TESTS; exit; }
echo "$name" >> ran
case $name in
    pass*) report pass ;;
    rebuilds) cp ../../new.so ../../next.so; mv ../../next.so ../../old.so; report pass ;;
    skips) report skip ;;
    wrong) echo 'ERROR: 2 is not 3'; report fail; exit 1 ;;
    crashes) echo last words; kill -SEGV $$ ;;
    hangs) sleep 600 & echo $! > child; wait ;;
    silent) ;;
    dies_at_exit) report pass; exit 1 ;;
    invalid) echo 'Validation Error: [ VUID-x ]'; report pass ;;
    unsteady) [ -e tried ] || { touch tried; exit 1; }; report pass ;;
    *) printf '<script>alert(1)</script> ]]> \033[0m \377\n'; exit 1 ;;
esac
"#;

struct Bench {
    folder: tempfile::TempDir,
    tests: &'static str,
}

impl Bench {
    fn new(tests: &'static str) -> Self {
        let bench = Self { folder: tempfile::tempdir().unwrap(), tests };
        bench.program("cts/basic/test_basic", CTS_PROGRAM);
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn program(&self, name: &str, script: &str) {
        self.write(name, script);
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", line])
            .current_dir(&self.folder)
            .env("TESTS", self.tests)
            .env("TMPDIR", self.folder.path());
        command.env("VULCL", env!("CARGO_BIN_EXE_vulcl"));
        command
    }

    /// Gives all that the command printed.
    #[track_caller]
    fn vulcl(&self, arguments: &str, code: i32) -> String {
        let output = self.shell(&format!("exec \"$VULCL\" {arguments} 2>&1")).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert_eq!(output.status.code(), Some(code), "vulcl {arguments}\n{text}");
        text
    }

    /// Makes two builds of the library, `old.so` and `new.so`, and gives their digests.
    fn two_builds(&self) -> [String; 2] {
        let library = fs::read(std::env::current_exe().unwrap().with_file_name("libvulcl.so")).unwrap();
        ["old.so", "new.so"].map(|name| {
            let bytes = [&library, name.as_bytes()].concat();
            self.write(name, &bytes);
            hex::encode(Sha256::digest(bytes))
        })
    }

    /// Writes the results of a run in which these tests passed.
    fn write_run(&self, file: &str, driver: &str, build: Option<&str>, tests: &[&str]) {
        let mut run = serde_json::json!({
            "format": 1,
            "device": { "platform": "p", "name": "n", "driver": driver },
            "sources": { "cts": "short set" },
        });
        if let Some(build) = build {
            run["builds"] = [build].into();
        }
        for test in tests {
            run["tests"][format!("cts/basic/{test}")] = serde_json::json!({ "status": "pass", "seconds": 1 });
        }
        self.write(file, run.to_string());
    }

    fn builds(&self, file: &str) -> Vec<String> {
        serde_json::from_value(serde_json::from_str::<Value>(&self.read(file)).unwrap()["builds"].take())
            .unwrap()
    }

    fn results(&self, file: &str) -> Value {
        serde_json::from_str::<Value>(&self.read(file)).unwrap()["tests"].take()
    }

    /// `name=status` of each test, with the last part of its name.
    fn statuses(&self, file: &str) -> String {
        let show = |(name, outcome): (&String, &Value)| {
            format!("{}={}", name.rsplit('/').next().unwrap(), outcome["status"].as_str().unwrap())
        };
        self.results(file).as_object().unwrap().iter().map(show).collect::<Vec<_>>().join(" ")
    }
}

fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited too long");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn each_way_to_end_is_reported_as_such() {
    let bench = Bench::new("crashes hangs wrong silent dies_at_exit invalid skips passes");
    let text = bench.vulcl("test --cts cts --timeout 2 --out out", 1);
    let expected = "crashes=crash dies_at_exit=fail hangs=timeout invalid=fail passes=pass silent=fail skips=skip wrong=fail";
    assert_eq!(bench.statuses("out/results.json"), expected);
    let totals = text.lines().find(|line| line.starts_with("cts/basic ")).unwrap();
    assert_eq!(totals.split_whitespace().skip(1).collect::<Vec<_>>(), ["1", "4", "1", "1", "1", "0"]);
    assert!(bench.read("out/logs/cts@basic@crashes.log").contains("last words"));
    let child = format!("/proc/{}/stat", bench.read("cts/basic/child").trim());
    wait_until(|| !fs::read_to_string(&child).is_ok_and(|stat| !stat.contains(") Z")));

    let junit = bench.read("out/junit.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let suite = junit.descendants().find(|node| node.has_tag_name("testsuite")).unwrap();
    assert_eq!(
        ["tests", "failures", "errors", "skipped"].map(|name| suite.attribute(name).unwrap()),
        ["8", "4", "2", "1"]
    );
}

#[test]
fn the_conversions_program_gets_only_its_options() {
    let bench = Bench::new("conversions");
    let script = CTS_PROGRAM
        .replace("echo \"$name\" >> ran", "echo \"$*\" >> ran; name=conversions; report pass; exit");
    bench.program("cts/conversions/test_conversions", &script);
    bench.vulcl("test --cts cts cts/conversions/conversions", 0);
    assert_eq!(bench.read("cts/conversions/ran"), "-w\n");
}

#[test]
fn the_printed_command_repeats_one_failure() {
    let bench = Bench::new("wrong wrong2 passes");
    let text = bench.vulcl("test --cts cts", 1);
    let line = text.lines().find_map(|line| line.trim().strip_prefix("repeat: ")).unwrap();
    fs::remove_file(bench.path("cts/basic/ran")).unwrap();
    assert_eq!(bench.shell(line).output().unwrap().status.code(), Some(1));
    assert_eq!(bench.read("cts/basic/ran"), "wrong\n");
}

#[test]
fn a_wrong_kernel_fails() {
    let bench = Bench::new("");
    let cases = [
        ("right", "int[2] -> 1, 2", ""),
        ("value", "int[2] -> 1, 3", "[1] is 2 (0x2), expected 3"),
        ("unwritten", "int[3] -> 1, 2, 0", "[2] is"),
        ("overrun", "int[1] -> 1", "written past its end"),
        ("diagnostic", "error anything", "should have been refused"),
        ("accepted", "int[2]\n//! refused CL_INVALID_VALUE", "gave CL_SUCCESS"),
        ("absent", "needs cl_no_such_thing\n//! int[2] -> 0", "needs cl_no_such_thing"),
    ];
    let directives = cases.map(|(name, directive, _)| format!("//! case {name}\n//! {directive}\n")).concat();
    bench.write(
        "mine/a/b.cl",
        format!("kernel void k(global int *v) {{ v[0] = 1, v[1] = 2; }}\n{directives}"),
    );
    bench.vulcl("test --cases=mine --out out", 1);
    let expected =
        "absent=skip accepted=fail diagnostic=fail overrun=fail right=pass unwritten=fail value=fail";
    assert_eq!(bench.statuses("out/results.json"), expected);
    for (name, _, message) in cases {
        let log = bench.results("out/results.json")[format!("cases/a/b/{name}")]["log"].to_string();
        assert!(log.contains(message), "{name}: {log}");
    }
}

#[test]
fn a_pass_on_a_retry_is_flaky() {
    let bench = Bench::new("unsteady wrong");
    bench.vulcl("test --cts cts --retries 2 --out out -j1", 1);
    assert_eq!(bench.statuses("out/results.json"), "unsteady=flaky wrong=fail");
    assert_eq!(bench.read("cts/basic/ran"), "unsteady\nunsteady\nwrong\nwrong\nwrong\n");
}

#[test]
fn a_run_stops_at_its_budget_and_resumes() {
    let bench = Bench::new("pass1 hangs pass2");
    assert!(bench.vulcl("test --cts cts -j1 --budget 8 --out out", 3).contains("2 tests not run"));
    assert_eq!(bench.statuses("out/results.json"), "pass1=pass");
    assert!(bench.vulcl("test --cts cts --out out", 2).contains("--resume"));
    bench.write("out/journal.jsonl", bench.read("out/journal.jsonl") + "[\"cts/basic/pass2\",{\"sta");
    bench.vulcl("test --cts cts --out out --resume --exclude hangs", 0);
    assert_eq!(bench.statuses("out/results.json"), "pass1=pass pass2=pass");
    bench.vulcl("test --cts cts --out out --redo pass1", 0);
    assert_eq!(bench.statuses("out/results.json"), "pass1=pass pass2=pass");
    assert_eq!(bench.read("cts/basic/ran"), "pass1\nhangs\npass2\npass1\n");
}

#[test]
fn an_interrupted_run_keeps_its_results() {
    let bench = Bench::new("pass1 hangs");
    let mut run = bench
        .shell("exec \"$VULCL\" test --cts cts -j1 --out out")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| bench.path("cts/basic/child").exists());
    assert!(bench.shell(&format!("kill -INT {}", run.id())).status().unwrap().success());
    assert_eq!(run.wait().unwrap().code(), Some(3));
    assert_eq!(bench.statuses("out/results.json"), "pass1=pass");
}

#[test]
fn shards_divide_the_tests_and_merge() {
    let bench = Bench::new("pass1 pass2 pass3");
    bench.vulcl("test --cts cts --shard 1/2 --out a", 0);
    bench.vulcl("test --cts cts --shard 2/2 --out b", 0);
    assert_eq!(bench.read("cts/basic/ran").lines().count(), 3);
    bench.vulcl("report a b/results.json --merge all.json", 0);
    assert_eq!(bench.statuses("all.json"), "pass1=pass pass2=pass pass3=pass");
}

#[test]
fn a_run_goes_on_with_another_build_only_when_told_to() {
    let bench = Bench::new("pass1 pass2");
    let [old, new] = bench.two_builds();
    let run = |arguments: &str, code| bench.vulcl(&format!("test --cts cts --out out {arguments}"), code);
    assert!(!run("--library ./old.so pass1", 0).contains("mixed"));
    for way in ["--resume", "--redo"] {
        let text = run(&format!("--library ./new.so {way} pass2"), 2);
        assert!([&old, &new, "--mix-builds"].iter().all(|part| text.contains(part)), "{text}");
    }
    assert_eq!(bench.read("cts/basic/ran"), "pass1\n");
    assert_eq!(bench.builds("out/results.json"), [old]);

    assert!(run("--library ./new.so --resume --mix-builds", 0).contains("mixed builds"));
    assert_eq!(bench.statuses("out/results.json"), "pass1=pass pass2=pass");
    for text in [bench.read("out/junit.xml"), bench.read("out/report.html"), bench.vulcl("report out", 0)] {
        assert!(text.contains("mixed builds"), "{text}");
    }

    // Nothing is kept, so nothing is joined.
    assert!(!run("--library ./new.so --redo", 0).contains("mixed"));
    assert_eq!(bench.builds("out/results.json"), [new]);
}

#[test]
fn a_library_that_changes_during_a_run_makes_it_mixed() {
    let bench = Bench::new("rebuilds passes");
    let mut both = bench.two_builds();
    both.sort();
    assert!(bench.vulcl("test --cts cts -j1 --out out --library ./old.so", 0).contains("mixed builds"));
    bench.vulcl("report out --merge all.json", 0);
    assert_eq!(bench.builds("all.json"), both);
}

#[test]
fn runs_of_different_builds_merge_only_when_told_to() {
    let bench = Bench::new("");
    bench.write_run("a", "1", Some("aa"), &["one"]);
    bench.write_run("b", "1", Some("bb"), &["two"]);
    bench.write_run("unnamed", "1", None, &["two"]);
    for runs in ["a b", "a unnamed", "unnamed a"] {
        for way in ["--merge", "--record"] {
            assert!(bench.vulcl(&format!("report {runs} {way} all"), 2).contains("--mix-builds"));
            assert!(!bench.path("all").exists());
        }
    }
    bench.vulcl("report a b --html page.html", 0);
    bench.vulcl("report a b --merge all --mix-builds", 0);
    assert_eq!(bench.builds("all"), ["aa", "bb"]);
    bench.vulcl("report all --record record.txt", 0);
    assert!(bench.read("record.txt").contains("mixed builds.\nbuild: aa\nbuild: bb\n"));
}

#[test]
fn a_record_names_its_commit_and_keeps_to_one_build() {
    let bench = Bench::new("");
    fs::create_dir_all(bench.path("records/cts")).unwrap();
    bench.write_run("unnamed", "1", None, &["one", "two"]);
    bench.write_run("a", "1", Some("aa"), &["one", "two"]);
    bench.write_run("part_of_a", "1", Some("aa"), &["one"]);
    bench.write_run("a_elsewhere", "2", Some("aa"), &["one"]);
    bench.write_run("b", "1", Some("bb"), &["one", "two"]);
    bench.write_run("part_of_b", "1", Some("bb"), &["one"]);
    let record = |arguments: &str, code| {
        bench.vulcl(&format!("report {arguments} --record records/cts/gpu.txt"), code)
    };
    let shows = |cell: &str| {
        let table = bench.vulcl("report --totals records", 0);
        assert!(table.contains(&format!("| Commit | {cell} |")), "{table}");
    };
    record("unnamed", 0);
    shows("not named");
    assert!(record("part_of_a", 2).contains("--mix-builds"));
    assert!(record("a --commit main", 2).contains("hexadecimal"));

    record("a --commit 1234567890", 0);
    let recorded = bench.read("records/cts/gpu.txt");
    assert!(recorded.contains("\ncommit: 1234567890\nbuild: aa\n\n"), "{recorded}");
    shows("`1234567`");
    record("part_of_a", 0);
    for other in ["part_of_b", "a_elsewhere"] {
        assert!(record(other, 2).contains("--mix-builds"));
    }
    assert_eq!(bench.read("records/cts/gpu.txt"), recorded);

    record("a_elsewhere --mix-builds", 0);
    shows("mixed builds, among them `1234567`");
    record("part_of_b --commit abcdef0 --mix-builds", 0);
    shows("mixed builds, among them `1234567`, `abcdef0`");
    record("b --commit abcdef0", 0);
    shows("`abcdef0`");
    record("a", 0);
    shows("not named");
}

#[test]
fn passes_that_run_nothing_are_listed_beside_the_total() {
    let bench = Bench::new("");
    let record = "vulcl expected results 1
pass cts/basic/one # runs nothing: needs x
pass cts/basic/two # runs nothing: needs x
pass cts/basic/three # slow
pass cts/basic/four
";
    bench.write("records/cts/cpu.txt", record.replace("four", "four # runs nothing: needs y"));
    bench.write("records/cts/gpu.txt", format!("\u{feff}{}", record.replace('\n', "\r\n")));
    bench.write_run("run", "1", Some("aa"), &["one", "two", "three", "four"]);
    bench.vulcl("report run --record records/cts/cpu.txt", 0);
    let table = bench.vulcl("report --totals records", 0);
    for rows in [
        "| **Total** | 4 / 0 / 0 | 4 / 0 / 0 |\n| Passes that run nothing | 3 | 2 |\n",
        "| basic | `one`, `two` | needs x |\n| basic | `four` | needs y (only on cpu) |\n",
    ] {
        assert!(table.contains(rows), "{table}");
    }
}

#[test]
fn expected_results_decide_the_exit_code() {
    let bench = Bench::new("passes skips wrong");
    bench.vulcl("test --cts cts --out out", 1);
    bench.vulcl("report out --record expected.txt --suite-version 7", 0);
    let recorded = bench.read("expected.txt");
    assert!(
        recorded.contains("version: 7\n") && recorded.contains("fail cts/basic/wrong # ERROR: 2 is not 3\n")
    );
    let run = "test --cts cts --expected expected.txt";
    bench.vulcl(run, 0);
    for (from, to, code, message) in [
        ("pass cts/basic/passes", "fail cts/basic/passes # why", 1, "unexpected pass"),
        ("skip cts/basic/skips", "pass cts/basic/skips", 1, "unexpected skip"),
        ("fail cts/basic/wrong", "pass cts/basic/wrong", 1, "new failure"),
        (" # ERROR: 2 is not 3", "", 2, "has no reason"),
    ] {
        bench.write("expected.txt", recorded.replace(from, to));
        assert!(bench.vulcl(run, code).contains(message), "{message}");
    }
    let explained = recorded.replace("ERROR: 2 is not 3", "the cause").replace("/skips", "/skips # no need");
    bench.write("expected.txt", &explained);
    bench.vulcl("report out --record expected.txt", 0);
    assert_eq!(bench.read("expected.txt"), explained);
    let flaky = recorded
        .replace("pass cts/basic/passes", "flaky cts/basic/passes # a race")
        .replace("fail cts/basic/wrong", "flaky cts/basic/wrong");
    bench.write("expected.txt", &flaky);
    bench.vulcl(run, 0);
    bench.vulcl("report out --record expected.txt", 0);
    assert_eq!(bench.read("expected.txt"), flaky);
}

#[test]
fn a_mistake_is_never_an_empty_success() {
    let bench = Bench::new("passes");
    bench.write("empty/file", "");
    for (arguments, message) in [
        ("--cts nowhere", "cannot open the CTS folder"),
        ("--cts empty", "holds no CTS program"),
        ("--piglit=empty", "cannot read piglit's profile"),
        ("--cases=empty", "no folder with .cl files"),
        ("--cts cts passes typo", "no test matches `typo`"),
        ("--cts cts --shard 2/2", "leave no test"),
        ("--shard 0/2", "K must be from 1 to N"),
        ("--device 99", "there is no device 99"),
        ("--library nowhere.so", "cannot load"),
        ("--expected empty/file", "cannot read the expected results"),
    ] {
        let text = bench.vulcl(&format!("test {arguments}"), 2);
        assert!(text.contains(message), "{text}");
    }
}

#[test]
fn names_and_logs_stay_text() {
    let bench = Bench::new("<img/src=\"x\">&amp; passes");
    bench.vulcl("test --cts cts --out a", 1);
    bench.vulcl("test --cts cts --out '<b>' passes", 0);
    bench.vulcl("report a '<b>' --html page.html", 0);
    let page = bench.read("page.html");
    assert!(["<img", "<script", "<b>"].iter().all(|tag| !page.contains(tag)));
    assert!(["&lt;img", "&lt;script&gt;", "&amp;amp;", "not run"].iter().all(|text| page.contains(text)));
    let junit = bench.read("a/junit.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    assert!(junit.descendants().any(|node| node.attribute("name") == Some("cts/basic/<img/src=\"x\">&amp;")));
}

#[test]
fn piglit_is_judged_by_its_report() {
    let bench = Bench::new("");
    let test = |name: &str| {
        format!(r#"<Test name="api@{name}"><option name="command" value="['t', '{name}']"/></Test>"#)
    };
    let mut profile = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    write!(
        profile,
        "<PiglitTestList>{}</PiglitTestList>",
        ["pass", "skip", "fail", "subtest"].map(test).concat()
    )
    .unwrap();
    bench.write("piglit/tests/cl.xml.gz", profile.finish().unwrap());
    let script = r#"#!/bin/sh
        [ $1 = subtest ] && echo 'PIGLIT: {"subtest": {"a": "fail"}}' && set pass
        echo "PIGLIT: {\"result\": \"$1\"}""#;
    bench.program("piglit/bin/t", script);
    bench.vulcl("test --piglit=piglit --out out", 1);
    assert_eq!(bench.statuses("out/results.json"), "fail=fail pass=pass skip=skip subtest=fail");
}

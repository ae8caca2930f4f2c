//! Runs kernels in headless Chromium, through the npm package. `tools/web build` must have built that.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use vulcl_tools::client::Range;

/// Whether the tests are to use the browser in place of the driver.
pub fn is_chosen() -> bool {
    std::env::var_os("DRIVER").is_some_and(|driver| driver == "browser")
}

#[derive(Default, Serialize)]
pub struct Job<'a> {
    pub source: &'a str,
    pub options: &'a str,
    /// Under WebGPU's names.
    pub limits: serde_json::Map<String, Value>,
    /// With none, the program is only built.
    pub launch: Option<Launch<'a>>,
}

#[derive(Serialize)]
pub struct Launch<'a> {
    /// They run in turn. One with no name is the program's first.
    pub kernels: Vec<Option<&'a str>>,
    /// Each is `{buffer: HEX}`, `{value: HEX}`, `{local: BYTES}`, `{pipe: [PACKET_SIZE, PACKETS]}`, `{same: EARLIER_INDEX}`, or
    /// `{}` for null.
    pub arguments: Vec<Value>,
    pub range: Value,
}

impl<'a> Launch<'a> {
    /// Of a program's one kernel, whose arguments are all buffers.
    pub fn on_buffers(buffers: &[&[u8]], range: &Range) -> Self {
        let arguments = buffers.iter().map(|bytes| json!({ "buffer": hex::encode(bytes) })).collect();
        let lists = [("global", &range.global), ("local", &range.local), ("offset", &range.offset)];
        let given = lists.into_iter().filter(|(_, sizes)| !sizes.is_empty());
        let range =
            given.map(|(name, sizes)| (name, Value::from_iter(sizes.iter().map(usize::to_string)))).collect();
        Self { kernels: vec![None], arguments, range }
    }
}

#[derive(Debug, Deserialize)]
pub struct Outcome {
    /// The warnings, what the kernels printed, and any error. Each test reads what it needs of these.
    #[serde(flatten)]
    pub report: Value,
    buffers: Vec<String>,
}

impl Outcome {
    /// Each argument's bytes after the launch. Only a buffer has any.
    pub fn buffers(&self) -> anyhow::Result<Vec<Vec<u8>>> {
        let error = &self.report["error"];
        anyhow::ensure!(error.is_null(), "{}", error["message"].as_str().unwrap_or_default());
        Ok(self.buffers.iter().map(hex::decode).collect::<Result<_, _>>()?)
    }
}

/// It ends when this process does, since its input then closes.
static BRIDGE: LazyLock<Mutex<(Child, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../web/test/bridge.mjs");
    let command = Command::new("node").arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = command.expect("Node.js is needed");
    let output = BufReader::new(child.stdout.take().expect("it is piped"));
    Mutex::new((child, output))
});

impl Job<'_> {
    pub fn run(&self) -> Outcome {
        let (child, output) = &mut *BRIDGE.lock().unwrap();
        let request = serde_json::to_string(self).unwrap() + "\n";
        child.stdin.as_mut().expect("it is piped").write_all(request.as_bytes()).unwrap();
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the browser gave no result: run `tools/web build` first")
    }
}

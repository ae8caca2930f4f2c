//! What the page can ask of the compiler. `src/protocol.ts` has the same messages as TypeScript's types.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::binary::Disassemble;
use serde::Deserialize;
use serde_json::{Value, json};
use vulcl_wgsl::{Argument, Contents, Error, Launch, Limits, Program, Range, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", tag = "request")]
enum Request {
    /// The bytes are the source.
    Build {
        options: String,
        limits: Limits,
    },
    Free {
        program: u32,
    },
    /// Gives bytes.
    Data {
        program: u32,
    },
    Launch {
        program: u32,
        kernel: String,
        arguments: Vec<OwnedArgument>,
        range: DecimalRange,
    },
    /// The bytes are the buffer.
    Printed {
        program: u32,
    },
    Wgsl {
        program: u32,
        kernel: String,
        local_size: Option<[u32; 3]>,
        local_bytes: u32,
    },
    Ir {
        program: u32,
        kernel: String,
    },
    /// The bytes are the source.
    Spirv {
        options: String,
        kernel: String,
    },
    Pipe {
        packet_size: u32,
        packets: u32,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum OwnedArgument {
    Buffer { id: u32, size: u64 },
    Null,
    Local(u32),
    Value(Vec<u8>),
}

/// JSON's numbers cannot hold 64 bits.
#[derive(Deserialize)]
struct DecimalRange {
    global: Vec<String>,
    local: Option<Vec<String>>,
    offset: Option<Vec<String>>,
}

struct Entry {
    program: Program,
    /// The shaders that the page has been given.
    sent: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Programs {
    entries: BTreeMap<u32, Entry>,
    count: u32,
}

impl Programs {
    pub fn answer(&mut self, json: &[u8], bytes: &[u8]) -> (Value, Vec<u8>) {
        let mut reply_bytes = Vec::new();
        let request = serde_json::from_slice(json).map_err(|error| Error::Argument(error.to_string()));
        let reply = match request.and_then(|request| self.perform(request, bytes, &mut reply_bytes)) {
            Ok(result) => json!({ "result": result }),
            Err(Error::Build(log)) => json!({ "error": "build", "message": log }),
            Err(Error::Range(message)) => json!({ "error": "range", "message": message }),
            Err(error) => json!({ "error": "argument", "message": error.to_string() }),
        };
        (reply, reply_bytes)
    }

    fn entry(&mut self, program: u32) -> &mut Entry {
        self.entries.get_mut(&program).expect("the page names only live programs")
    }

    fn perform(&mut self, request: Request, bytes: &[u8], reply_bytes: &mut Vec<u8>) -> Result<Value> {
        Ok(match request {
            Request::Build { options, limits } => {
                let program = Program::build(&String::from_utf8_lossy(bytes), &options, limits)?;
                self.count += 1;
                let reply =
                    json!({ "program": self.count, "log": program.log(), "kernels": program.kernels() });
                self.entries.insert(self.count, Entry { program, sent: BTreeSet::new() });
                reply
            }
            Request::Free { program } => self.entries.remove(&program).is_some().into(),
            Request::Data { program } => {
                *reply_bytes = self.entry(program).program.data();
                Value::Null
            }
            Request::Launch { program, kernel, arguments, range } => {
                self.entry(program).launch(&kernel, &arguments, &range)?
            }
            Request::Printed { program } => {
                let (text, has_overflowed) = self.entry(program).program.printed(bytes);
                json!({ "text": text, "hasOverflowed": has_overflowed })
            }
            Request::Wgsl { program, kernel, local_size, local_bytes } => {
                json!(*self.entry(program).program.shader(&kernel, local_size, local_bytes)?)
            }
            Request::Ir { program, kernel } => self.entry(program).program.ir_text(&kernel)?.into(),
            Request::Spirv { options, kernel } => {
                spirv_text(bytes, &options, &kernel).map_err(Error::Build)?.into()
            }
            Request::Pipe { packet_size, packets } => {
                contents(&vulcl_wgsl::empty_pipe(packet_size, packets)?)
            }
        })
    }
}

impl OwnedArgument {
    fn borrowed(&self) -> Argument<'_> {
        match *self {
            Self::Buffer { id, size } => Argument::Buffer { id, size },
            Self::Null => Argument::Null,
            Self::Local(size) => Argument::Local(size),
            Self::Value(ref bytes) => Argument::Value(bytes),
        }
    }
}

fn sizes(decimals: &[String]) -> Result<Vec<u64>> {
    let size = |text: &String| {
        text.parse().map_err(|_| {
            Error::Range(format!("a range has whole numbers from 0 to 2^64 - 1, and not {text}"))
        })
    };
    decimals.iter().map(size).collect()
}

impl Entry {
    fn launch(&mut self, kernel: &str, arguments: &[OwnedArgument], range: &DecimalRange) -> Result<Value> {
        let arguments: Vec<Argument> = arguments.iter().map(OwnedArgument::borrowed).collect();
        let [local, offset] =
            [&range.local, &range.offset].map(|list| list.as_deref().map(sizes).transpose());
        let (global, local, offset) = (sizes(&range.global)?, local?, offset?);
        let range = Range { global: &global, local: local.as_deref(), offset: offset.as_deref() };
        let Launch { local_size, dispatches, buffers, .. } =
            self.program.launch(kernel, &arguments, range)?;

        let mut new_shaders = Vec::new();
        for shader in dispatches.iter().map(|dispatch| &*dispatch.shader) {
            if self.sent.insert(shader.id) {
                new_shaders.push(json!([shader.id, shader]));
            }
        }
        let dispatches = dispatches.iter().map(|dispatch| {
            let vulcl_wgsl::Dispatch { shader, uniforms, groups, origin, size, .. } = dispatch;
            json!({ "shader": shader.id, "uniforms": uniforms, "groups": groups, "origin": origin, "size": size })
        });
        let buffers = buffers.iter().map(|(resource, held)| json!([resource, contents(held)]));
        Ok(json!({
            "localSize": local_size,
            "newShaders": new_shaders,
            "dispatches": Value::from_iter(dispatches),
            "buffers": Value::from_iter(buffers),
        }))
    }
}

fn contents(contents: &Contents) -> Value {
    json!({ "size": contents.size, "start": contents.start })
}

/// What the Vulkan driver would give a desktop GPU. The error is a build log.
fn spirv_text(source: &[u8], options: &str, kernel: &str) -> Result<String, String> {
    use vulcl::compiler::{Program, SourceFile, Target};
    let (source, target) =
        (SourceFile { name: "<source>", bytes: source }, Target { reads_files: false, ..Target::default() });
    let program =
        Program::build(source, options, &target, &vulcl::Native).map_err(|error| error.to_string())?;
    let index = program
        .kernel_index(kernel)
        .ok_or_else(|| format!("error: for Vulkan, there is no kernel '{kernel}'"))?;
    let module = program.kernel_module(index).map_err(|error| format!("error: {error}"))?;
    Ok(rspirv::dr::load_words(&module.spirv).map_err(|error| format!("error: {error}"))?.disassemble())
}

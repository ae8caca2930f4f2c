//! SPIR-V as text.

use anyhow::{Result, anyhow};
use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr::{Instruction, Loader, ModuleHeader};
use rspirv::spirv::Op;

/// rspirv's loader refuses `OpExecutionModeId`, so this keeps those from it.
#[derive(Default)]
struct Reader {
    loader: Loader,
    modes: Vec<Instruction>,
}

impl Consumer for Reader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode != Op::ExecutionModeId {
            return self.loader.consume_instruction(instruction);
        }
        self.modes.push(instruction);
        ParseAction::Continue
    }
}

pub fn disassemble(words: &[u32]) -> Result<String> {
    let mut reader = Reader::default();
    parse_words(words, &mut reader).map_err(|error| anyhow!("cannot disassemble the module: {error}"))?;
    let mut module = reader.loader.module();
    module.execution_modes.extend(reader.modes);
    Ok(module.disassemble())
}

#[cfg(test)]
mod tests {
    use vulcl::compiler::{Features, Program, SourceFile, Target};

    #[test]
    fn the_modes_of_float_controls_2_are_shown() {
        let mut target = Target::default();
        target.features |= Features::FLOAT_CONTROLS2;
        let source = SourceFile { name: "k.cl", bytes: b"kernel void k(global float *x) { x[0] += x[1]; }" };
        let program = Program::build(source, "", &target, &vulcl::Native).unwrap();
        let text = super::disassemble(&program.kernel_module(0).unwrap().spirv).unwrap();
        let mode = text.lines().find(|line| line.starts_with("OpExecutionModeId")).unwrap();
        assert!(mode.contains("FPFastMathDefault"), "{text}");
    }
}

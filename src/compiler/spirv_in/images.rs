//! Image instructions. A level of detail is ignored, since an image has only one.

use spirv::{ImageChannelDataType, ImageOperands};

use super::translator::{Instruction, Translator, one};
use super::types::Shape;
use super::*;
use crate::compiler::ImageShape;
use crate::compiler::front::lower::Operand;
use crate::compiler::front::types::Kind;
use crate::compiler::ir::{CmpOp, IntOp, Ty, Value, Values};

/// `CLK_R` and `CLK_SNORM_INT8`, from which SPIR-V counts channel orders and types.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_TYPE: u64 = 0x10d0;

impl Translator<'_> {
    /// The image of an operand, and its sampler if it has one.
    fn image_operands(&mut self, id: Id, sampled: bool) -> Result<(ImageShape, Vec<Operand>)> {
        let value = self.value(id)?;
        let ty = match self.unit.ty(value.ty)?.shape {
            Shape::SampledImage(image) if sampled => image,
            _ if sampled => return Err(format!("{} is not a sampled image", self.unit.name(id))),
            _ => value.ty,
        };
        let kind @ Kind::Image(shape, _) = self.unit.kind(ty, false)? else {
            return Err(format!("{} is not an image", self.unit.name(id)));
        };
        let operands = [kind, Kind::Sampler].into_iter().zip(value.lanes);
        Ok((shape, operands.map(|(kind, lane)| Operand::Value(kind, one(lane))).collect()))
    }

    /// SPIR-V allows spare lanes, and OpenCL C has a fourth where there are three.
    fn coordinates(&mut self, id: Id, shape: ImageShape) -> Result<Operand> {
        let mut lanes = self.lanes_that(id, |ty| ty == Ty::I32 || ty == Ty::F32, "a coordinate")?;
        let needed = shape.spatial_axes() + usize::from(shape.is_array());
        if lanes.len() < needed {
            return Err(format!("the image needs {needed} coordinates"));
        }
        lanes.resize(needed.next_power_of_two(), lanes[0]);
        Ok(self.numbers(&lanes, true))
    }

    /// Calls `read_image` or `write_image`, with the suffix for texels of type `ty`. Unless `mask` says whether
    /// integers are signed, the image's format does, which is a constant once the kernel has its arguments.
    fn access(&mut self, base: &str, ty: Ty, mask: Option<u32>, operands: &[Operand]) -> Result<Values> {
        let mask = ImageOperands::from_bits_retain(mask.unwrap_or(0));
        if mask.intersects(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::SAMPLE) {
            return Err("OpenCL has no such image operand".into());
        }
        let suffix = match ty {
            Ty::F32 => "f",
            Ty::F16 => "h",
            _ if mask.contains(ImageOperands::SIGN_EXTEND) => "i",
            _ if mask.contains(ImageOperands::ZERO_EXTEND) => "ui",
            _ => {
                let format = self.query("get_image_channel_data_type", &operands[..1], FIRST_TYPE)?;
                let rank = self.b.int_imm(IntOp::Sub, format, ImageChannelDataType::SignedInt8 as u64);
                let (signed, blocks) =
                    (self.b.cmp_imm(CmpOp::ULt, rank, 3), [(); 3].map(|()| self.b.block()));
                self.b.branch(signed, blocks[0], blocks[1]);
                let mut lanes = Values::new();
                for (block, suffix) in blocks.into_iter().zip(["i", "ui"]) {
                    self.b.switch_to(block);
                    lanes = self.built_in(&format!("{base}{suffix}"), operands)?;
                    self.b.jump(blocks[2], &lanes);
                }
                self.b.switch_to(blocks[2]);
                return Ok(lanes.iter().map(|_| self.b.block_param(blocks[2], Ty::I32)).collect());
            }
        };
        self.built_in(&format!("{base}{suffix}"), operands)
    }

    fn query(&mut self, name: &str, image: &[Operand], first: u64) -> Result<Value> {
        let value = self.built_in(name, image)?[0];
        Ok(self.b.int_imm(IntOp::Sub, value, first))
    }

    pub fn write_image(&mut self, args: Operands) -> Result<()> {
        let (shape, mut operands) = self.image_operands(args.get(0)?, false)?;
        let ty = self.lanes(args.get(2)?).map(|texel| self.b.ty(texel[0]))?;
        operands.extend([self.coordinates(args.get(1)?, shape)?, self.operand(args.get(2)?, false)?]);
        self.access("write_image", ty, args.optional(3), &operands).map(drop)
    }

    pub fn image(&mut self, Instruction { op, ty, args, .. }: Instruction) -> Result<Option<Values>> {
        let lanes = match op {
            Op::SampledImage => {
                let (image, sampler) = (self.value(args.get(0)?)?, self.value(args.get(1)?)?);
                return Ok(Some(image.lanes.into_iter().chain(sampler.lanes).collect()));
            }
            Op::Image => return Ok(Some(self.value(args.get(0)?)?.lanes.into_iter().take(1).collect())),
            Op::ImageRead | Op::ImageSampleExplicitLod => {
                let (shape, mut operands) = self.image_operands(args.get(0)?, op != Op::ImageRead)?;
                operands.push(self.coordinates(args.get(1)?, shape)?);
                return self
                    .access("read_image", self.number_type(ty)?.0, args.optional(2), &operands)
                    .map(Some);
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                let (_, image) = self.image_operands(args.get(0)?, false)?;
                one(match op {
                    Op::ImageQueryFormat => self.query("get_image_channel_data_type", &image, FIRST_TYPE)?,
                    _ => self.query("get_image_channel_order", &image, FIRST_ORDER)?,
                })
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (shape, image) = self.image_operands(args.get(0)?, false)?;
                let axes = ["get_image_width", "get_image_height", "get_image_depth"].into_iter();
                let names =
                    axes.take(shape.spatial_axes()).chain(shape.is_array().then_some("get_image_array_size"));
                names.map(|name| self.query(name, &image, 0)).collect::<Result<_>>()?
            }
            _ => return Ok(None),
        };
        self.fit(lanes, ty).map(Some)
    }
}

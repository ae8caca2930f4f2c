//! The image built-ins. Reads and writes of every shape go to the few bodies of `shaders/image.cl`.

use super::super::builtins::Builtin;
use super::builtins::BuiltinArg;
use super::*;
use crate::compiler::ImageShape;
use crate::compiler::ir::ImageOp;

impl Lowering<'_> {
    pub(super) fn image_function(
        &mut self,
        builtin: Builtin,
        args: &[BuiltinArg],
        result: Kind,
        loc: Loc,
    ) -> Lanes {
        let (image, zero) = (args[0].scalar(), self.b.constant(Ty::I32, 0));
        let Kind::Image(shape, _) = args[0].kind else {
            return self.image_intrinsic(builtin.name, args, result);
        };
        let mut size = |axis: usize| self.b.push(Op::Image(ImageOp::Size(axis as u8)), Ty::I32, &[image]);
        let value = match builtin.name {
            "get_image_width" => size(0),
            "get_image_height" => size(1),
            "get_image_depth" => size(2),
            "get_image_dim" => {
                return (0..result.lanes().into())
                    .map(|axis| if axis < 3 { size(axis) } else { zero })
                    .collect();
            }
            "get_image_array_size" => {
                let layers = size(shape.spatial_axes());
                self.b.resize(layers, Ty::I64, false)
            }
            "get_image_channel_order" => self.channel_constant(image, 32),
            "get_image_channel_data_type" => self.channel_constant(image, 40),
            _ => return self.image_access(builtin, shape, args, result, loc),
        };
        Lanes::from_slice(&[value])
    }

    /// The `CLK_` constant whose low byte stands at this bit of the image's value.
    fn channel_constant(&mut self, image: Value, bit: u64) -> Value {
        let shifted = self.b.int_imm(IntOp::LShr, image, bit);
        let word = self.b.resize(shifted, Ty::I32, false);
        let byte = self.b.int_imm(IntOp::And, word, 0xff);
        self.b.int_imm(IntOp::Or, byte, 0x1000)
    }

    /// Calls `(image, spatial axes, is an array, sampler, coordinates[, colour])`, with four lanes in each vector.
    fn image_access(
        &mut self,
        builtin: Builtin,
        shape: ImageShape,
        args: &[BuiltinArg],
        result: Kind,
        loc: Loc,
    ) -> Lanes {
        let writes = result == Kind::Void;
        let (sampler, vectors) = match args {
            [_, sampler, rest @ ..] if sampler.kind == Kind::Sampler => (sampler.scalar(), rest),
            _ => (self.b.constant(Ty::I32, 0), &args[1..]),
        };
        let facts =
            [shape.spatial_axes() as u64, shape.is_array().into()].map(|fact| self.b.constant(Ty::I32, fact));
        let mut values = vec![args[0].scalar(), facts[0], facts[1]];
        let mut params = vec![Kind::Num(Scalar::ULong, 1), Kind::INT, Kind::INT];
        if !writes {
            values.push(sampler);
            params.push(Kind::Num(Scalar::UInt, 1));
        }
        for BuiltinArg { kind, lanes } in vectors {
            let zero = self.b.constant(kind.lane_scalar().ir(), 0);
            values.extend((0..4).map(|lane| lanes.get(lane).copied().unwrap_or(zero)));
            params.push(Kind::Num(kind.lane_scalar(), 4));
        }
        let name = if writes { "__write_image" } else { "__read_image" };
        let request = self.request(name, builtin.element, params.into_iter().map(Some));
        let (callee, _) = self.resolver.library(request, loc);
        let mut lanes =
            self.b.call(callee, &values, &[builtin.element.ir(); 4][..if writes { 0 } else { 4 }]);
        // A depth is the first channel.
        lanes.truncate(result.lanes().into());
        lanes.into_iter().collect()
    }

    /// One of the operations that the library is written in.
    fn image_intrinsic(&mut self, name: &str, args: &[BuiltinArg], result: Kind) -> Lanes {
        let op = match name {
            "__image_width" => ImageOp::Size(0),
            "__image_height" => ImageOp::Size(1),
            "__image_depth" => ImageOp::Size(2),
            "__image_can_decode" => ImageOp::CanDecode,
            "__image_can_filter" => ImageOp::CanFilter,
            "__image_load" => ImageOp::Load,
            "__image_decode" => ImageOp::Decode,
            "__image_filter" => ImageOp::Filter,
            "__image_store" => ImageOp::Store,
            _ => unreachable!("{name} is no image intrinsic"),
        };
        let values: Lanes = args.iter().flat_map(|arg| arg.lanes.iter().copied()).collect();
        let lanes: SmallVec<[Ty; 4]> = lane_types(self.types, result).collect();
        let value = self.b.push(
            Op::Image(op),
            if lanes.len() > 1 { Ty::Tuple } else { self.types.ir(result) },
            &values,
        );
        let lane = |(index, &ty)| {
            if lanes.len() > 1 { self.b.push(Op::Extract(index), ty, &[value]) } else { value }
        };
        (0..).zip(&lanes).map(lane).collect()
    }
}

//! Resolves image operations to their arguments: to descriptors, or to plain accesses for an image that lies
//! in a buffer.
//!
//! An image is a constant by now, with the argument's index in its low half and its traits in the high one.

use rustc_hash::FxHashMap;

use crate::compiler::image::{
    Addressing, Binding, ImageShape, ImageStorage, ImageTraits, ImageView, Sampler,
};
use crate::compiler::ir::*;
use crate::compiler::kernel::{Access, ArgKind, KernelInfo, Source};
use crate::compiler::transform::{Builder, Site, rewrite};

/// The value of image argument `index`.
pub fn handle(index: u32, traits: u32) -> u64 {
    u64::from(traits) << 32 | u64::from(index)
}

#[derive(Clone, Copy)]
struct ImageArg {
    arg: u32,
    shape: ImageShape,
    access: Access,
    traits: ImageTraits,
}

struct ImageLowering<'a> {
    info: &'a KernelInfo,
    bindings: &'a mut Vec<Binding>,
    /// The words of texels that were loaded from buffers.
    loaded: FxHashMap<Value, Values>,
    unresolved: bool,
}

pub fn resolve_images(
    func: &mut Function,
    info: &KernelInfo,
    bindings: &mut Vec<Binding>,
) -> Result<bool, String> {
    if !func.placed().any(|(_, inst)| matches!(inst.op, Op::Image(_))) {
        return Ok(false);
    }
    let mut lowering = ImageLowering { info, bindings, loaded: FxHashMap::default(), unresolved: false };
    *func = rewrite(func, |b, site| lowering.inst(b, site));
    if lowering.unresolved {
        return Err(format!(
            "'{}' chooses between images while it runs, which OpenCL C does not allow",
            info.name
        ));
    }
    Ok(true)
}

impl ImageLowering<'_> {
    fn image(&self, handle: u64) -> Option<ImageArg> {
        let ArgKind::Image { shape, access } = self.info.args.get(handle as u32 as usize)?.kind else {
            return None;
        };
        Some(ImageArg {
            arg: handle as u32,
            shape,
            access,
            traits: ImageTraits::from_bits((handle >> 32) as u32),
        })
    }

    fn bind(&mut self, binding: Binding) -> u16 {
        let known = self.bindings.iter().position(|&known| known == binding);
        known.unwrap_or_else(|| {
            self.bindings.push(binding);
            self.bindings.len() - 1
        }) as u16
    }

    fn inst(&mut self, b: &mut Builder, site: &Site) -> Option<Value> {
        let op = match site.inst.op {
            Op::Extract(lane) => return Some(self.loaded.get(&site.inst.args[0])?[lane as usize]),
            Op::Image(op) => op,
            _ => return None,
        };
        let Some(image) = b.func.constant(site.args[0]).and_then(|handle| self.image(handle)) else {
            self.unresolved = true;
            return None;
        };
        Some(self.operate(b, site, op, image))
    }

    fn operate(&mut self, b: &mut Builder, site: &Site, op: ImageOp, image: ImageArg) -> Value {
        let (args, read_only) = (&site.args[1..], image.access == Access::READ);
        let sampler =
            |b: &Builder| hardware_sampler(image, Sampler::from_bits(b.func.constant(args[0])? as u32)?);
        let (kind, view, args) = match op {
            ImageOp::Size(axis) => {
                return b.push(Op::Input(Source::ImageSize(image.arg, axis)), Ty::I32, &[]);
            }
            ImageOp::CanDecode => {
                let can_decode = read_only && image.traits.storage >= ImageStorage::Decoded;
                return b.constant(Ty::I32, can_decode.into());
            }
            ImageOp::CanFilter => return b.constant(Ty::I32, sampler(b).is_some().into()),
            ImageOp::Load | ImageOp::Store if image.traits.storage == ImageStorage::Buffer => {
                self.loaded.insert(site.value, in_buffer(b, image, args));
                // A tuple's own value is never used, so any will do.
                return site.args[0];
            }
            ImageOp::Load if read_only => (TexelKind::Fetch, ImageView::Raw, args),
            ImageOp::Load => (TexelKind::Read, ImageView::Raw, args),
            ImageOp::Store => (TexelKind::Write, ImageView::Raw, args),
            ImageOp::Decode => (TexelKind::Fetch, ImageView::Decoded, args),
            ImageOp::Filter => {
                let sampler = sampler(b).expect("the library filters only where it can");
                (TexelKind::Sample(self.bind(Binding::Sampler(sampler))), ImageView::Decoded, &args[1..])
            }
        };
        let binding = if read_only {
            Binding::Sampled { arg: image.arg, view }
        } else {
            Binding::Storage { arg: image.arg }
        };
        let texel = Texel {
            kind,
            binding: self.bind(binding),
            view,
            dimensions: image.shape.dimensions(),
            size: image.traits.texel_size,
            shared: image.access.is_all(),
        };
        b.push(Op::Texel(texel), site.inst.ty, args)
    }
}

/// The Vulkan sampler that filters `image` as `sampler` asks, if there is one.
fn hardware_sampler(image: ImageArg, sampler: Sampler) -> Option<Sampler> {
    let wraps = matches!(sampler.addressing, Addressing::Repeat | Addressing::MirroredRepeat);
    let fits = match image.shape {
        ImageShape::D2 | ImageShape::D2Depth | ImageShape::D1 => sampler.normalized || !wraps,
        // Filtering would mix its layers, which are rows.
        ImageShape::D1Array | ImageShape::D1Buffer => false,
        ImageShape::D2Array | ImageShape::D2ArrayDepth => sampler.normalized,
        // Hardware keeps 8 bits of the product of three weights, which is too coarse for OpenCL.
        ImageShape::D3 => false,
    };
    (fits && sampler.linear && image.access == Access::READ && image.traits.storage == ImageStorage::Filtered)
        .then_some(sampler)
}

/// Loads a texel's four words, or with more than the three coordinates in `args`, stores them.
fn in_buffer(b: &mut Builder, image: ImageArg, args: &[Value]) -> Values {
    let size = u32::from(image.traits.texel_size);
    let pitch = b.push(Op::Input(Source::ImagePitch(image.arg)), Ty::I64, &[]);
    let [x, y] = [args[0], args[1]].map(|coordinate| b.cast(CastOp::ZExt, coordinate, Ty::I64));
    let (row, column) = (b.int(IntOp::Mul, y, pitch), b.int_imm(IntOp::Mul, x, size.into()));
    let (start, offset) = (
        b.push(Op::Input(Source::Buffer(image.arg)), Ty::Ptr(Space::Global), &[]),
        b.int(IntOp::Add, row, column),
    );
    let texel = b.ptr_add(start, offset);
    // An image fence orders no buffer access, so these must be seen at once.
    let access = MemAccess { align: size, volatile: image.access.is_all() };
    let (ty, mut words) = (Ty::int(size.min(4)), Values::from_elem(b.constant(Ty::I32, 0), 4));
    for (index, at) in (0..u64::from(size)).step_by(4).enumerate() {
        let pointer = b.ptr_offset(texel, at);
        if let Some(&word) = args.get(3 + index) {
            let part = b.resize(word, ty, false);
            b.store(pointer, part, access.offset(at));
        } else {
            let part = b.load(ty, pointer, access.offset(at));
            words[index] = b.resize(part, Ty::I32, false);
        }
    }
    words
}

//! Emits image descriptors and the instructions that use them.

use spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op as Opcode, StorageClass};

use super::writer::{Id, Writer};
use crate::compiler::ir::{Texel, TexelKind, Ty};
use crate::compiler::{ImageDimensions, ImageView};

fn raw_format(w: &mut Writer, size: u8) -> ImageFormat {
    if !matches!(size, 4 | 16) {
        w.require(Capability::StorageImageExtendedFormats);
    }
    match size {
        1 => ImageFormat::R8ui,
        2 => ImageFormat::R16ui,
        4 => ImageFormat::R32ui,
        8 => ImageFormat::Rg32ui,
        _ => ImageFormat::Rgba32ui,
    }
}

/// Loads a descriptor, which is declared at its first use.
fn descriptor(w: &mut Writer, binding: u16, ty: Id, decoration: Option<Decoration>) -> Id {
    let variable = w.once(Opcode::TypeImage, &[binding.into()], |w| {
        let variable = w.variable(StorageClass::UniformConstant, ty);
        w.decorate(variable, Decoration::DescriptorSet, &[0]);
        w.decorate(variable, Decoration::Binding, &[binding.into()]);
        decoration.inspect(|&decoration| w.decorate(variable, decoration, &[]));
        variable
    });
    w.value(Opcode::Load, ty, &[variable])
}

fn vector(w: &mut Writer, lane: Ty, lanes: &[Id]) -> Id {
    let ty = w.vector(lane, lanes.len() as u8);
    w.value(Opcode::CompositeConstruct, ty, lanes)
}

pub fn emit(w: &mut Writer, texel: Texel, args: &[Id], has_vulkan_model: bool) -> Id {
    let Texel { kind, binding, view, dimensions, size, shared } = texel;
    let lane = if view == ImageView::Raw { Ty::I32 } else { Ty::F32 };
    let is_storage = matches!(kind, TexelKind::Read | TexelKind::Write);
    let dim = if dimensions == ImageDimensions::Volume { Dim::Dim3D } else { Dim::Dim2D };
    let format = if is_storage { raw_format(w, size) } else { ImageFormat::Unknown };
    let is_array = dimensions == ImageDimensions::Layers;
    let operands =
        [w.scalar(lane), dim as u32, 0, is_array.into(), 0, 1 + u32::from(is_storage), format as u32];
    let ty = w.shared_type(Opcode::TypeImage, &operands);
    let decoration = match (is_storage, shared) {
        (true, false) => Some(Decoration::NonReadable),
        (true, true) if !has_vulkan_model => Some(Decoration::Coherent),
        _ => None,
    };
    let image = descriptor(w, binding, ty, decoration);

    let coordinates = &args[..if dimensions == ImageDimensions::Plane { 2 } else { 3 }];
    let at = vector(w, if let TexelKind::Sample(_) = kind { Ty::F32 } else { Ty::I32 }, coordinates);
    let (result, level) = (w.vector(lane, 4), ImageOperands::LOD.bits());
    // The work-group's other items may use the texel after a barrier.
    let publish = |w: &mut Writer, how: ImageOperands| match shared && has_vulkan_model {
        true => vec![(how | ImageOperands::NON_PRIVATE_TEXEL).bits(), w.word(spirv::Scope::Workgroup as u32)],
        false => Vec::new(),
    };
    match kind {
        TexelKind::Fetch => {
            let zero = w.word(0);
            w.value(Opcode::ImageFetch, result, &[image, at, level, zero])
        }
        TexelKind::Sample(sampler) => {
            let sampler_ty = w.shared_type(Opcode::TypeSampler, &[]);
            let (sampler, both_ty) =
                (descriptor(w, sampler, sampler_ty, None), w.shared_type(Opcode::TypeSampledImage, &[ty]));
            let (both, zero) =
                (w.value(Opcode::SampledImage, both_ty, &[image, sampler]), w.constant(Ty::F32, 0));
            w.value(Opcode::ImageSampleExplicitLod, result, &[both, at, level, zero])
        }
        TexelKind::Read => {
            let operands = [vec![image, at], publish(w, ImageOperands::MAKE_TEXEL_VISIBLE)].concat();
            w.value(Opcode::ImageRead, result, &operands)
        }
        TexelKind::Write => {
            let (words, extra) =
                (vector(w, Ty::I32, &args[3..]), publish(w, ImageOperands::MAKE_TEXEL_AVAILABLE));
            w.code.push_parts(Opcode::ImageWrite, &[&[image, at, words], &extra]);
            0
        }
    }
}

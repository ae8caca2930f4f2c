// Reading and writing images of every shape. The first `axes` coordinates are positions, and in an array the
// next one is the layer. No coordinate, however wrong, reaches outside the image.
#pragma provides half float int uint: __read_image __write_image

#include "texel.h"

#define ADDRESSING(sampler) ((sampler) & 0xe)

#if T_FLOAT
#define FROM_COLOUR(c) (T4)((T)c.x, (T)c.y, (T)c.z, (T)c.w)
#define TO_COLOUR convert_float4
#elif T_SIGNED
#define FROM_COLOUR as_int4
#define TO_COLOUR as_uint4
#else
#define FROM_COLOUR
#define TO_COLOUR
#endif
typedef T T4 __attribute__((ext_vector_type(4)));

// -1 in the lanes of the first `count` coordinates.
int3 first_lanes(int count) { return (int3)(0, 1, 2) < count; }

int3 size_of(ulong image) { return (int3)(__image_width(image), __image_height(image), __image_depth(image)); }

// The texel at `at`, or the nearest one inside the image, or with CLK_ADDRESS_CLAMP, the border.
Colour texel(ulong image, int axes, int is_array, uint sampler, int3 at) {
    int3 inside = first_lanes(axes + is_array) ? clamp(at, 0, size_of(image) - 1) : 0;
    Colour c;
#if T_FLOAT
    // A normalized texel must read the same from every kind of image, and hardware may have its own last bit.
    if ((!QUIRK_LOOSE_UNORM || TYPE(image) == CLK_FLOAT || TYPE(image) == CLK_HALF_FLOAT) && __image_can_decode(image))
        c = __image_decode(image, inside);
    else
#endif
        c = decode(image, split_channels(image, __image_load(image, inside)));
    bool is_border = ADDRESSING(sampler) == CLK_ADDRESS_CLAMP && any(first_lanes(axes) & (at != inside));
    return is_border ? 0 : c;
}

T4 finish(ulong image, Colour stored) {
    Colour c = to_rgba(image, stored);
    return FROM_COLOUR(c);
}

T4 __read_image(ulong image, int axes, int is_array, uint sampler, int4 at) {
    return finish(image, texel(image, axes, is_array, sampler, at.xyz));
}

// A whole number of any size as an index that is on the same side of the image.
int3 to_index(float3 whole) { return convert_int3(__ir_fmin(__ir_fmax(whole, -2.0f), 0x1p30f)); }

#if T_FLOAT
Colour blend(Colour low, Colour high, float weight) { return (1.0f - weight) * low + weight * high; }

Colour along_x(ulong image, int axes, int is_array, uint sampler, int3 low, int3 high, float3 weight) {
    return blend(texel(image, axes, is_array, sampler, low), texel(image, axes, is_array, sampler, (int3)(high.x, low.yz)), weight.x);
}

Colour along_y(ulong image, int axes, int is_array, uint sampler, int3 low, int3 high, float3 weight) {
    Colour c = along_x(image, axes, is_array, sampler, low, high, weight);
    if (axes < 2) return c;
    return blend(c, along_x(image, axes, is_array, sampler, (int3)(low.x, high.y, low.z), high, weight), weight.y);
}

// `at` is in texels.
Colour interpolate(ulong image, int axes, int is_array, uint sampler, float3 at, int3 layer) {
    float3 centred = at - 0.5f, corner = __ir_floor(centred), weight = centred - corner;
    int3 low = to_index(corner), high = low + 1, size = size_of(image);
    if (ADDRESSING(sampler) == CLK_ADDRESS_REPEAT) {
        low = low < 0 ? low + size : low;
        high = high >= size ? high - size : high;
    }
    low = first_lanes(axes) ? low : layer;
    Colour c = along_y(image, axes, is_array, sampler, low, high, weight);
    if (axes < 3) return c;
    return blend(c, along_y(image, axes, is_array, sampler, (int3)(low.xy, high.z), high, weight), weight.z);
}
#endif

T4 __read_image(ulong image, int axes, int is_array, uint sampler, float4 coordinates) {
    float3 at = coordinates.xyz;
    int3 layer = to_index(__ir_roundeven(at)), size = size_of(image);
#if T_FLOAT
    if (__image_can_filter(image, sampler)) {
        if (axes == 1) at.y = 0.5f;
        if (is_array) at.z = clamp(layer.z, 0, size.z - 1);
        return finish(image, __image_filter(image, sampler, at));
    }
#endif
    if (ADDRESSING(sampler) == CLK_ADDRESS_REPEAT) at -= __ir_floor(at);
    if (ADDRESSING(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) at = fabs(at - 2.0f * __ir_roundeven(0.5f * at));
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) at *= convert_float3(size);
#if T_FLOAT
    if (sampler & CLK_FILTER_LINEAR) return finish(image, interpolate(image, axes, is_array, sampler, at, layer));
#endif
    int3 nearest = to_index(__ir_floor(at));
    if (ADDRESSING(sampler) == CLK_ADDRESS_REPEAT) nearest = nearest >= size ? nearest - size : nearest;
    return finish(image, texel(image, axes, is_array, sampler, first_lanes(axes) ? nearest : layer));
}

void __write_image(ulong image, int axes, int is_array, int4 coordinates, T4 colour) {
    int3 used = first_lanes(axes + is_array), at = used & coordinates.xyz;
    if (any(used & (as_uint3(at) >= as_uint3(size_of(image))))) return;
    __image_store(image, at, join_channels(image, encode(image, from_rgba(image, TO_COLOUR(colour)))));
}

// Converts between a texel's bits and its colour. An image's traits are constants once its kernel is compiled
// for the arguments, so one branch of each function is left.

// The bytes of `ImageTraits`, in the image's high half.
#define ORDER(image) (0x1000 | (int)((image) >> 32) & 0xff)
#define TYPE(image) (0x1000 | (int)((image) >> 40) & 0xff)

// The widths of the stored channels, if they share a word.
uint4 channel_widths(ulong image) {
    switch (TYPE(image)) {
    case CLK_SNORM_INT8: case CLK_UNORM_INT8: case CLK_SIGNED_INT8: case CLK_UNSIGNED_INT8: return 8;
    case CLK_UNORM_SHORT_565: return (uint4)(5, 6, 5, 1);
    case CLK_UNORM_SHORT_555: return (uint4)(5, 5, 5, 1);
    case CLK_UNORM_INT_101010: case CLK_UNORM_INT_101010_2: return (uint4)(10, 10, 10, 2);
    case CLK_SIGNED_INT32: case CLK_UNSIGNED_INT32: case CLK_FLOAT: return 32;
    default: return 16;
    }
}

// Where each stored channel starts in its word.
uint4 channel_shifts(ulong image) {
    switch (TYPE(image)) {
    case CLK_UNORM_SHORT_565: return (uint4)(11, 5, 0, 16);
    case CLK_UNORM_SHORT_555: return (uint4)(10, 5, 0, 16);
    case CLK_UNORM_INT_101010: return (uint4)(20, 10, 0, 30);
    case CLK_UNORM_INT_101010_2: return (uint4)(22, 12, 2, 0);
    default: return channel_widths(image) * (uint4)(0, 1, 2, 3) % 32;
    }
}

uint4 channel_masks(ulong image) { return (uint4)UINT_MAX >> (32 - channel_widths(image)); }

uint4 split_channels(ulong image, uint4 words) {
    uint width = channel_widths(image).x;
    return (width == 32 ? words : width == 16 ? words.xxyy : words.xxxx) >> channel_shifts(image) & channel_masks(image);
}

uint4 join_channels(ulong image, uint4 channels) {
    uint width = channel_widths(image).x;
    uint4 c = (channels & channel_masks(image)) << channel_shifts(image);
    uint4 words = width == 32 ? c : width == 16 ? (uint4)(c.x | c.y, c.z | c.w, 0, 0) : (uint4)(c.x | c.y | c.z | c.w, 0, 0, 0);
    // A narrow texel takes a value that does not fit in any way that the driver likes.
    uint size = image >> 48 & 0xff;
    return words & (size == 1 ? 0xff : size == 2 ? 0xffff : UINT_MAX);
}

int4 extend_sign(ulong image, uint4 channels) {
    int4 spare = as_int4(32 - channel_widths(image));
    return as_int4(channels) << spare >> spare;
}

#if T_FLOAT
typedef float4 Colour;
#else
typedef uint4 Colour;
#endif

// From the order in which channels are stored to RGBA. All zeros give the border colour.
Colour to_rgba(ulong image, Colour c) {
    switch (ORDER(image)) {
    case CLK_R: case CLK_DEPTH: return (Colour)(c.x, 0, 0, 1);
    case CLK_A: return (Colour)(0, 0, 0, c.x);
    case CLK_RG: return (Colour)(c.xy, 0, 1);
    case CLK_RA: return (Colour)(c.x, 0, 0, c.y);
    case CLK_RGB: return (Colour)(c.xyz, 1);
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_ARGB: return c.yzwx;
    case CLK_ABGR: return c.wzyx;
    case CLK_INTENSITY: return c.xxxx;
    case CLK_LUMINANCE: return (Colour)(c.xxx, 1);
    default: return c;
    }
}

Colour from_rgba(ulong image, Colour c) {
    switch (ORDER(image)) {
    case CLK_A: return c.wwww;
    case CLK_RA: return c.xwww;
    case CLK_RGB: return (Colour)(c.xyz, 0);
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_ARGB: return c.wxyz;
    case CLK_ABGR: return c.wzyx;
    default: return c;
    }
}

#if T_FLOAT
bool is_srgb(ulong image) { return ORDER(image) == CLK_sRGBA || ORDER(image) == CLK_sBGRA; }
bool is_snorm(ulong image) { return TYPE(image) == CLK_SNORM_INT8 || TYPE(image) == CLK_SNORM_INT16; }
uint4 largest_code(ulong image) { return channel_masks(image) >> (uint)is_snorm(image); }
float3 power(float3 x, float exponent) { return __ir_exp2(__ir_log2(x) * exponent); }

// For each of these, `largest` steps make exactly one.
float step_of(uint largest) {
    switch (largest) {
    case 3: return 1.0f / 3;
    case 31: return 1.0f / 31;
    case 63: return 1.0f / 63;
    case 127: return 1.0f / 127;
    case 255: return 1.0f / 255;
    case 1023: return 1.0f / 1023;
    case 32767: return 1.0f / 32767;
    default: return 1.0f / 65535;
    }
}

Colour decode(ulong image, uint4 channels) {
    if (TYPE(image) == CLK_FLOAT) return as_float4(channels);
    if (TYPE(image) == CLK_HALF_FLOAT) {
        ushort4 bits = convert_ushort4(channels);
        return vloada_half4(0, (half *)&bits);
    }
    float4 code = convert_float4(is_snorm(image) ? extend_sign(image, channels) : as_int4(channels));
    uint4 largest = largest_code(image);
    float4 step = (float4)(step_of(largest.x), step_of(largest.y), step_of(largest.z), step_of(largest.w));
    float4 c = code * step;
    // The remainder of the division gives the nearest float, which is what exact hardware reads.
    if (!QUIRK_LOOSE_UNORM) c = fma(fma(-c, convert_float4(largest), code), step, c);
    if (is_snorm(image)) c = __ir_fmax(c, -1.0f);
    if (is_srgb(image)) {
        float3 curved = c.xyz >= 1.0f ? 1.0f : power((c.xyz + 0.055f) * (1.0f / 1.055f), 2.4f);
        c.xyz = c.xyz <= 0.04045f ? c.xyz * (1.0f / 12.92f) : curved;
    }
    return c;
}

uint4 encode(ulong image, Colour c) {
    if (TYPE(image) == CLK_FLOAT) return as_uint4(c);
    if (TYPE(image) == CLK_HALF_FLOAT) {
        ushort4 bits;
        vstorea_half4(c, 0, (half *)&bits);
        return convert_uint4(bits);
    }
    c = __ir_fmin(__ir_fmax(isnan(c) ? 0.0f : c, is_snorm(image) ? -1.0f : 0.0f), 1.0f);
    if (is_srgb(image)) c.xyz = c.xyz < 0.0031308f ? c.xyz * 12.92f : 1.055f * power(c.xyz, 1.0f / 2.4f) - 0.055f;
    return as_uint4(convert_int4(__ir_roundeven(c * convert_float4(largest_code(image)))));
}
#elif T_SIGNED
Colour decode(ulong image, uint4 channels) { return as_uint4(extend_sign(image, channels)); }

uint4 encode(ulong image, Colour c) {
    int4 largest = as_int4(channel_masks(image) >> 1);
    return as_uint4(clamp(as_int4(c), -largest - 1, largest));
}
#else
Colour decode(ulong image, uint4 channels) { return channels; }
uint4 encode(ulong image, Colour c) { return min(c, channel_masks(image)); }
#endif

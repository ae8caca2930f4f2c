// Made by `tools/math_tables.py > shaders/math/tables.h`.
// A _LO is what rounding left out of a constant. A _HI is short enough that its product with any
// exponent is exact, and a _REST is what it leaves out. Above a polynomial, f is the function it is
// named for.

#if T_BITS == 32
#define LN2 (0x1.62e43p-1f)
#define LN2_HI (0x1.62e4p-1f)
#define LN2_REST (0x1.7f7d1cp-20f)
#define LOG10_2 (0x1.344136p-2f)
#define LOG10_2_HI (0x1.344p-2f)
#define LOG10_2_REST (0x1.3509f8p-18f)
#define LOG2_E (0x1.715476p+0f)
#define LOG2_E_LO (0x1.4ae0cp-26f)
#define LOG10_E (0x1.bcb7b2p-2f)
#define LOG10_E_LO (-0x1.5b235ep-27f)
#define PI (0x1.921fb6p+1f)
#define PI_LO (-0x1.777a5cp-24f)
#define INVERSE_PI (0x1.45f306p-2f)
#define INVERSE_PI_LO (0x1.b9391p-27f)
#define TWO_THIRDS (0x1.555556p-1f)
#define TWO_THIRDS_LO (-0x1.555556p-26f)
#define PI_LOWEST (-0x1.ee59dap-49f)
#define LOG2_10 (0x1.a934fp+1f)
#define SQRT_HALF (0x1.6a09e6p-1f)
#define SQRT_2PI (0x1.40d932p+1f)
#define LN_SQRT_2PI (0x1.d67f1cp-1f)
#define DEGREES_IN_RADIAN (0x1.ca5dc2p+5f)
#define RADIANS_IN_DEGREE (0x1.1df46ap-6f)
#define QUARTER_PI_BITS 0xc90fdaa2u
#define TWO_OVER_PI_WORDS 0x0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, \
    0x3c439041u, 0xfe5163abu
// (f(x) - 1) / x, from -0.348 to 0.348. Error 2^-23.3.
#define EXP_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, 0x1.0fa84cp-7f, 0x1.573e3ep-5f), 0x1.555a78p-3f), \
    0x1.fffdbcp-2f), 0x1.fffff6p-1f)
// (f(x) - 1) / x, from -0.502 to 0.502. Error 2^-23.3.
#define EXP2_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, 0x1.5b7386p-10f, 0x1.3cee54p-7f), 0x1.c6b82ep-5f), \
    0x1.ebf9b2p-3f), 0x1.62e428p-1f)
// (f(x) - 1) / x, from -0.1511 to 0.1511. Error 2^-28.1.
#define EXP10_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.a2e71p-3f, 0x1.156dbp-1f), \
    0x1.2bddc2p+0f), 0x1.046f98p+1f), 0x1.535246p+1f), 0x1.26bb1cp+1f)
// (f(x) - x) / x^2, from -0.42 to 0.42. Error 2^-28.7.
#define EXPM1_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.9a344p-13f, 0x1.6dd10cp-10f), \
    0x1.11186p-7f), 0x1.55547ap-5f), 0x1.55554ep-3f), 0x1p-1f)
// (f(x) - x) / x^3 in x^2, from 0.0 to 1.0. Error 2^-25.3.
#define SINH_POLYNOMIAL(x) MAD(x, MAD(x, 0x1.ab3fdp-13f, 0x1.10f768p-7f), 0x1.555598p-3f)
// (f(x) - x) / x^2, from -0.2929 to 0.4142. Error 2^-25.0.
#define LOG1P_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.65fbccp-4f, \
    -0x1.25167ep-3f), 0x1.3182d2p-3f), -0x1.535a0ep-3f), 0x1.98d2b2p-3f), -0x1.0004bp-2f), 0x1.5556f4p-2f), \
    -0x1.fffffap-2f)
// (f(x) - 2x) / x^3 in x^2, from 0.0 to 0.02948. Error 2^-30.2.
#define TWICE_ATANH_POLYNOMIAL(x) MAD(x, MAD(x, 0x1.31e26p-2f, 0x1.995eccp-2f), 0x1.55557ap-1f)
// (f(x) - x) / x^3 in x^2, from 0.0 to 0.64. Error 2^-27.7.
#define SIN_POLYNOMIAL(x) MAD(x, MAD(x, -0x1.99106cp-13f, 0x1.1106bp-7f), -0x1.555544p-3f)
// (f(x) - 1) / x^2 in x^2, from 0.0 to 0.64. Error 2^-32.6.
#define COS_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, 0x1.999a6cp-16f, -0x1.6c0b08p-10f), 0x1.555548p-5f), \
    -0x1p-1f)
// (f(x) - x) / x^3 in x^2, from 0.0 to 0.25. Error 2^-27.6.
#define ASIN_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, 0x1.5959aap-5f, 0x1.8c415ap-6f), 0x1.747b72p-5f), \
    0x1.330206p-4f), 0x1.5555c8p-3f)
// (f(x) - x) / x^3 in x^2, from 0.0 to 1.0. Error 2^-25.8.
#define ATAN_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.7ec274p-9f, -0x1.0c243p-6f), \
    0x1.61f768p-5f), -0x1.3553f6p-4f), 0x1.b4dfdcp-4f), -0x1.230abp-3f), 0x1.9978eep-3f), -0x1.5554dcp-2f)
// f(x) / x - 1 in x^2, from 0.0 to 1.0. Error 2^-29.3.
#define ERF_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.4916f2p-14f, -0x1.a3d7ecp-11f), \
    0x1.54017p-8f), -0x1.b7f88cp-6f), 0x1.ce2cf2p-4f), -0x1.81273ep-2f), 0x1.06eba8p-3f)
// (1 + 2x) exp(x^2) f(x) in (x - 4) / (x + 4), from -0.7778 to 0.4667. Error 2^-24.5.
#define ERFC_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.59696p-8f, \
    -0x1.106bc6p-6f), 0x1.2e5edep-5f), -0x1.0f7ca6p-4f), 0x1.802f1ep-4f), -0x1.9dd482p-4f), 0x1.16e7c6p-4f), \
    0x1.f7ec14p-7f), -0x1.1df1ap-3f), 0x1.3ba592p+0f)
// f(2 + x) / x, from -0.5 to 0.5. Error 2^-24.6.
#define LGAMMA_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.30b1c8p-11f, \
    -0x1.55f2dp-10f), 0x1.78b68ep-9f), -0x1.e2fffcp-8f), 0x1.51381ap-6f), -0x1.13e08cp-4f), 0x1.4a34cap-2f), \
    0x1.b0ee6p-2f)
// x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2) in 1 / x^2, from 0.0 to 0.01562. Error 2^-29.3.
#define STIRLING_POLYNOMIAL(x) MAD(x, -0x1.6a1b44p-9f, 0x1.555546p-4f)

#elif T_BITS == 64
#define LN2 (0x1.62e42fefa39efp-1)
#define LN2_HI (0x1.62e42fefa4p-1)
#define LN2_REST (-0x1.8432a1b0e2634p-43)
#define LOG10_2 (0x1.34413509f79ffp-2)
#define LOG10_2_HI (0x1.34413509f8p-2)
#define LOG10_2_REST (-0x1.80433b83b532ap-44)
#define LOG2_E (0x1.71547652b82fep+0)
#define LOG2_E_LO (0x1.777d0ffda0d24p-56)
#define LOG10_E (0x1.bcb7b1526e50ep-2)
#define LOG10_E_LO (0x1.95355baaafad3p-57)
#define PI (0x1.921fb54442d18p+1)
#define PI_LO (0x1.1a62633145c07p-53)
#define INVERSE_PI (0x1.45f306dc9c883p-2)
#define INVERSE_PI_LO (-0x1.6b01ec5417056p-56)
#define TWO_THIRDS (0x1.5555555555555p-1)
#define TWO_THIRDS_LO (0x1.5555555555555p-55)
#define PI_LOWEST (-0x1.f1976b7ed8fbcp-109)
#define LOG2_10 (0x1.a934f0979a371p+1)
#define SQRT_HALF (0x1.6a09e667f3bcdp-1)
#define SQRT_2PI (0x1.40d931ff62706p+1)
#define LN_SQRT_2PI (0x1.d67f1c864beb5p-1)
#define DEGREES_IN_RADIAN (0x1.ca5dc1a63c1f8p+5)
#define RADIANS_IN_DEGREE (0x1.1df46a2529d39p-6)
#define QUARTER_PI_BITS 0xc90fdaa22168c235u
#define TWO_OVER_PI_WORDS 0x0u, 0xa2f9836e4e441529u, 0xfc2757d1f534ddc0u, 0xdb6295993c439041u, \
    0xfe5163abdebbc561u, 0xb7246e3a424dd2e0u, 0x6492eea09d1921cu, 0xfe1deb1cb129a73eu, 0xe88235f52ebb4484u, \
    0xe99c7026b45f7e41u, 0x3991d639835339f4u, 0x9c845f8bbdf9283bu, 0x1ff897ffde05980fu, 0xef2f118b5a0a6d1fu, \
    0x6d367ecf27cb09b7u, 0x4f463f669e5fea2du, 0x7527bac7ebe5f17bu, 0x3d0739f78a5292eau, 0x6bfb5fb11f8d5d08u, \
    0x56033046fc7b6babu
// (f(x) - 1) / x, from -0.348 to 0.348. Error 2^-57.6.
#define EXP_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    0x1.ae04b766241c8p-26, 0x1.28b19ad0d8bc9p-22), 0x1.71ded1b60c652p-19), 0x1.a0199529bc8dp-16), \
    0x1.a01a014fb0452p-13), 0x1.6c16c1862e5dep-10), 0x1.1111111120cf7p-7), 0x1.555555554fda1p-5), \
    0x1.5555555555516p-3), 0x1.000000000000cp-1), 0x1p+0)
// (f(x) - 1) / x, from -0.502 to 0.502. Error 2^-57.3.
#define EXP2_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    0x1.e94e1374baa5p-32, 0x1.e61dc23447e14p-28), 0x1.b5253be684cb7p-24), 0x1.62bfc64aeb1abp-20), \
    0x1.ffcbfc5a97f54p-17), 0x1.4309130f54548p-13), 0x1.5d87fe78a0dd9p-10), 0x1.3b2ab6fb9fef1p-7), \
    0x1.c6b08d704a123p-5), 0x1.ebfbdff82c5a5p-3), 0x1.62e42fefa39efp-1)
// (f(x) - 1) / x, from -0.1511 to 0.1511. Error 2^-57.2.
#define EXP10_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    0x1.f77224899e4c9p-13, 0x1.2f760b74b9cfdp-10), 0x1.4899df18cb367p-8), 0x1.41165d1311e39p-6), \
    0x1.16e4deeaee9bap-4), 0x1.a7ed70a299a15p-3), 0x1.1429ffd220016p-1), 0x1.2bd7609fd4ce7p+0), \
    0x1.0470591de2b46p+1), 0x1.53524c73cea78p+1), 0x1.26bb1bbb55516p+1)
// (f(x) - x) / x^2, from -0.42 to 0.42. Error 2^-58.3.
#define EXPM1_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    0x1.1f29532a1ab31p-29, 0x1.afd30f8013d11p-26), 0x1.27e533ad8c657p-22), 0x1.71ddacefa33bfp-19), \
    0x1.a01a01640c168p-16), 0x1.a01a01d1848d3p-13), 0x1.6c16c16c29b3bp-10), 0x1.11111111098c4p-7), \
    0x1.555555555551bp-5), 0x1.555555555556dp-3), 0x1p-1)
// (f(x) - x) / x^3 in x^2, from 0.0 to 1.0. Error 2^-61.5.
#define SINH_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.b53188508a72p-41, \
    0x1.6118d5fb0bee8p-33), 0x1.ae646b66196b5p-26), 0x1.71de3a40377dcp-19), 0x1.a01a01a031b1fp-13), \
    0x1.111111111103fp-7), 0x1.5555555555556p-3)
// (f(x) - 2x) / x^3 in x^2, from 0.0 to 0.02948. Error 2^-59.5.
#define TWICE_ATANH_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.2f10450ca142bp-3, \
    0x1.39a0b3d1fc405p-3), 0x1.7466489236032p-3), 0x1.c71c51dcc5fb7p-3), 0x1.249249422521p-2), \
    0x1.999999997fa36p-2), 0x1.5555555555593p-1)
// (2 atanh(x) - 2x - 2x^3 / 3) / x^5 in x^2, from 0.0 to 0.02948. Error 2^-66.3.
#define TWICE_ATANH_TAIL_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.0e4de40bfb484p-3, \
    0x1.0f7ebdf749571p-3), 0x1.3b1ef875cba18p-3), 0x1.745ce9a10cd3cp-3), 0x1.c71c722e1fd43p-3), \
    0x1.2492492457577p-2), 0x1.9999999999b34p-2)
// (f(x) - x) / x^3 in x^2, from 0.0 to 0.617. Error 2^-57.9.
#define SIN_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.5d8e2c0a39808p-33, -0x1.ae5e545268896p-26), \
    0x1.71de355edd90ep-19), -0x1.a01a019bf1f86p-13), 0x1.111111110f75cp-7), -0x1.5555555555548p-3)
// (f(x) - 1) / x^2 in x^2, from 0.0 to 0.617. Error 2^-63.8.
#define COS_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, -0x1.8f9f5988950fdp-37, \
    0x1.1ee9ccaa212e8p-29), -0x1.27e4f7d8d89f3p-22), 0x1.a01a019c68739p-16), -0x1.6c16c16c14e49p-10), \
    0x1.555555555554ap-5), -0x1p-1)
// (f(x) - x) / x^3 in x^2, from 0.0 to 0.25. Error 2^-55.9.
#define ASIN_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    0x1.056c3dd63858ep-5, -0x1.09cfb03060958p-6), 0x1.3ff272301081cp-6), 0x1.abd298defe2dfp-8), \
    0x1.8ec29da42805ep-7), 0x1.c6fdcfe628005p-7), 0x1.1c6be0f3a492bp-6), 0x1.6e89f44b57ca3p-6), \
    0x1.f1c72c388e074p-6), 0x1.6db6db427b6a6p-5), 0x1.333333336e7fdp-4), 0x1.555555555539p-3)
// (f(x) - x) / x^3 in x^2, from 0.0 to 1.0. Error 2^-55.0.
#define ATAN_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, -0x1.53ca34112a28fp-16, 0x1.d39a0a72f5de2p-13), \
    -0x1.31180540c3059p-10), 0x1.f9543097beb7fp-9), -0x1.2cec168d11eeap-7), 0x1.1624adc2115f7p-6), \
    -0x1.a71f1d46f2777p-6), 0x1.1712fc799b1cbp-5), -0x1.4f437404da5a7p-5), 0x1.7ee3342d68613p-5), \
    -0x1.ad3276f65ea84p-5), 0x1.e1780565cb33p-5), -0x1.11089b3e8af36p-4), 0x1.3b12b2a72d06fp-4), \
    -0x1.745d022a46211p-4), 0x1.c71c709da31e3p-4), -0x1.2492491f9f8ep-3), 0x1.9999999984027p-3), \
    -0x1.555555555544bp-2)
// f(x) / x - 1 in x^2, from 0.0 to 1.0. Error 2^-56.0.
#define ERF_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    -0x1.ab142e31c1dd3p-31, 0x1.d6e355dd7ee0cp-27), -0x1.5bfe62ae79ebbp-23), 0x1.b97e4103eafa5p-20), \
    -0x1.f4ca1ffd37157p-17), 0x1.f9a2b75045917p-14), -0x1.c02db0146cd75p-11), 0x1.565bccf7e1687p-8), \
    -0x1.b82ce311ee02ep-6), 0x1.ce2f21a0408dp-4), -0x1.812746b0379b2p-2), 0x1.06eba8214db68p-3)
// (1 + 2x) exp(x^2) f(x) in (x - 4) / (x + 4), from -0.7778 to 0.75. Error 2^-53.1.
#define ERFC_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.439c6088cc391p-24, 0x1.1424f56d29cabp-25), \
    -0x1.a554e4e4516dap-21), 0x1.6f09d5bcdf7d4p-22), 0x1.7d5361c958ed9p-18), -0x1.7997303a0a672p-17), \
    -0x1.9927be9dd503dp-16), 0x1.3be6fe4da30f4p-13), -0x1.a1e0d2b3eb545p-13), -0x1.8d4b03e33f76ap-11), \
    0x1.49c674d6c41fp-8), -0x1.096238065c411p-6), 0x1.3079edeeb089p-5), -0x1.0fb06e00febap-4), \
    0x1.7fee004e4d98fp-4), -0x1.9ddb23c3cb554p-4), 0x1.16ecefcfa3941p-4), 0x1.f7f5df66f9b47p-7), \
    -0x1.1df1ad154a272p-3), 0x1.3ba5916e9fd7fp+0)
// f(2 + x) / x, from -0.5 to 0.5. Error 2^-55.9.
#define LGAMMA_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, \
    MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, 0x1.302aafabffdd2p-22, -0x1.3835ecbabb405p-21), \
    0x1.eb5894555702fp-21), -0x1.08ee1ccd0e413p-19), 0x1.266560d83277ap-18), -0x1.3d4e78b37a3cdp-17), \
    0x1.5804b0518e937p-16), -0x1.78d8e1a7a478ap-15), 0x1.a127ef998d7d5p-14), -0x1.d3fd6b4b2cc45p-13), \
    0x1.0b36af06fb812p-11), -0x1.38ac5bfb3511cp-10), 0x1.7add6eaed1ebbp-9), -0x1.e404fc21dd13bp-8), \
    0x1.51322ac7d7b6p-6), -0x1.13e001a557544p-4), 0x1.4a34cc4a60fa7p-2), 0x1.b0ee6072093cep-2)
// x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2) in 1 / x^2, from 0.0 to 0.01562. Error 2^-58.6.
#define STIRLING_POLYNOMIAL(x) MAD(x, MAD(x, MAD(x, MAD(x, MAD(x, -0x1.ac3fcaf8b141ep-10, \
    0x1.b68cdd6f82b86p-11), -0x1.380d0776da91dp-11), 0x1.a019fa3519598p-11), -0x1.6c16c16b2d3ep-9), \
    0x1.5555555555545p-4)
#endif

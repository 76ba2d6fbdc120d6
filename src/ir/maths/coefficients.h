// Polynomials, lowest power first, and constants. Written by fit_coefficients.py.
#pragma once

#include <array>
#include <cstdint>

#include "ir/maths/floats.h"

namespace plait::ir::maths {

// expm1(x) = x + x^2 P(x) for |x| <= 0.347.
inline constexpr std::array kExpFloat32 = {0x1.fffffep-2, 0x1.5554bp-3, 0x1.555674p-5,
                                           0x1.122816p-7, 0x1.6bebfep-10};
inline constexpr std::array kExpFloat64 = {
    0x1.0000000000005p-1,  0x1.5555555555539p-3, 0x1.5555555552243p-5,  0x1.11111111190afp-7,
    0x1.6c16c17efc125p-10, 0x1.a01a0174d716p-13, 0x1.a019a70792fcfp-16, 0x1.71de884244a0ap-19,
    0x1.28a24c860e709p-22, 0x1.ae6bdcc3bbf94p-26};
inline constexpr Table kExp = {kExpFloat32, kExpFloat64};

// log1p(x) = x + x^2 P(x) for 1 + x between sqrt(1/2) and sqrt(2).
inline constexpr std::array kLogFloat32 = {-0x1.fffffap-2, 0x1.5556f4p-2,  -0x1.00049ep-2,
                                           0x1.98d28p-3,   -0x1.535bf2p-3, 0x1.3186b2p-3,
                                           -0x1.250f62p-3, 0x1.65da84p-4};
inline constexpr std::array kLogFloat64 = {
    -0x1.ffffffffffffbp-2, 0x1.55555555551a1p-2, -0x1.000000000089cp-2, 0x1.9999999a33814p-3,
    -0x1.5555555534dd8p-3, 0x1.249248e0154f8p-3, -0x1.ffffff88ec161p-4, 0x1.c71c8f266f172p-4,
    -0x1.9999cad42ee9fp-4, 0x1.7459aa9f22adfp-4, -0x1.554d192c53cccp-4, 0x1.3b4c6dc4c1c4dp-4,
    -0x1.254964f1498d5p-4, 0x1.0f38870d354c2p-4, -0x1.eeda7caba6605p-5, 0x1.e95023607623fp-5,
    -0x1.160ac31bd7c45p-4, 0x1.032de589c84b8p-4, -0x1.cfe6d3c589ff7p-6};
inline constexpr Table kLog = {kLogFloat32, kLogFloat64};

// atanh(x) = x + x^3 / 3 + x^5 P(x^2) for |x| <= 0.172, to 12 extra bits.
inline constexpr std::array kWideLogFloat32 = {0x1.999a02p-3, 0x1.2451f2p-3, 0x1.dfbd38p-4};
inline constexpr std::array kWideLogFloat64 = {
    0x1.9999999999b3fp-3, 0x1.24924924560c5p-3, 0x1.c71c723001934p-4, 0x1.745ce8f61efbcp-4,
    0x1.3b1f18409e0d6p-4, 0x1.0f7bc37922b57p-4, 0x1.0e6a47180a671p-4};
inline constexpr Table kWideLog = {kWideLogFloat32, kWideLogFloat64};

// sin(x) = x + x^3 P(x^2) for |x| <= 0.787.
inline constexpr std::array kSinFloat32 = {-0x1.555544p-3, 0x1.110726p-7, -0x1.993ccp-13};
inline constexpr std::array kSinFloat64 = {-0x1.5555555555548p-3,  0x1.111111110f74bp-7,
                                           -0x1.a01a019bec998p-13, 0x1.71de355849d98p-19,
                                           -0x1.ae5e4e08caf88p-26, 0x1.5d8c15b4db139p-33};
inline constexpr Table kSin = {kSinFloat32, kSinFloat64};

// cos(x) = 1 + x^2 P(x^2) for |x| <= 0.787.
inline constexpr std::array kCosFloat32 = {-0x1p-1, 0x1.55553cp-5, -0x1.6c07d2p-10, 0x1.990f38p-16};
inline constexpr std::array kCosFloat64 = {-0x1p-1,
                                           0x1.5555555555538p-5,
                                           -0x1.6c16c16c13aa4p-10,
                                           0x1.a01a019b188ddp-16,
                                           -0x1.27e4f71dc776ep-22,
                                           0x1.1ee9640ac5994p-29,
                                           -0x1.8f70eb5cd7faap-37};
inline constexpr Table kCos = {kCosFloat32, kCosFloat64};

// asin(x) = x + x^3 P(x^2) for |x| <= 0.5.
inline constexpr std::array kAsinFloat32 = {0x1.5555c8p-3, 0x1.3301e4p-4, 0x1.747e42p-5,
                                            0x1.8c288p-6, 0x1.596cfp-5};
inline constexpr std::array kAsinFloat64 = {
    0x1.555555555539p-3,  0x1.333333336e7cdp-4, 0x1.6db6db427c427p-5,  0x1.f1c72c388338bp-6,
    0x1.6e89f44887588p-6, 0x1.1c6be147b2a7p-6,  0x1.c6fdc70c45311p-7,  0x1.8ec2e351ad2b7p-7,
    0x1.abcff35b561ep-8,  0x1.3ff467f1f8fep-6,  -0x1.09d2f00352e05p-6, 0x1.056d660dae974p-5};
inline constexpr Table kAsin = {kAsinFloat32, kAsinFloat64};

// atan(x) = x + x^3 P(x^2) for |x| <= 1.
inline constexpr std::array kAtanFloat32 = {-0x1.5554dcp-2, 0x1.9978f4p-3,  -0x1.230ae2p-3,
                                            0x1.b4e154p-4,  -0x1.355708p-4, 0x1.61fe8ap-5,
                                            -0x1.0c2cdep-6, 0x1.7ed3acp-9};
inline constexpr std::array kAtanFloat64 = {
    -0x1.555555555544cp-2,  0x1.99999999840b6p-3,  -0x1.2492491fa13ccp-3, 0x1.c71c709df81c1p-4,
    -0x1.745d022f60f65p-4,  0x1.3b12b2db4947cp-4,  -0x1.11089cb3c38e4p-4, 0x1.e178149a4b53p-5,
    -0x1.ad32b22a6a88ap-5,  0x1.7ee3e32e1bf85p-5,  -0x1.4f45009c1d7bbp-5, 0x1.1715b0184625dp-5,
    -0x1.a726593ee59e6p-6,  0x1.162c0bb440ea9p-6,  -0x1.2cf74a6c90e86p-7, 0x1.f96cd05a1a8ecp-9,
    -0x1.312a7d700b20fp-10, 0x1.d3bbdebb86d7ep-13, -0x1.53e6bbcb562d9p-16};
inline constexpr Table kAtan = {kAtanFloat32, kAtanFloat64};

// sinh(x) = x + x^3 P(x^2) for |x| <= 1.
inline constexpr std::array kSinhFloat32 = {0x1.555556p-3, 0x1.111134p-7, 0x1.9ffe92p-13,
                                            0x1.7a15b2p-19};
inline constexpr std::array kSinhFloat64 = {
    0x1.5555555555556p-3,  0x1.11111111110a6p-7,  0x1.a01a01a02899fp-13, 0x1.71de3a465b07bp-19,
    0x1.ae64671b2a3bfp-26, 0x1.611a56171b4bdp-33, 0x1.b4c75c8c9bc8p-41};
inline constexpr Table kSinh = {kSinhFloat32, kSinhFloat64};

// tanh(x) = x + x^3 P(x^2) for |x| <= 0.625.
inline constexpr std::array kTanhFloat32 = {-0x1.555532p-2, 0x1.110726p-3, -0x1.b83c5ap-5,
                                            0x1.5226ap-6, -0x1.75e1e8p-8};
inline constexpr std::array kTanhFloat64 = {
    -0x1.55555555554ffp-2,  0x1.111111110accep-3,  -0x1.ba1ba1b50654cp-5,  0x1.664f477add039p-6,
    -0x1.226e162c36bb6p-7,  0x1.d6cf2816deap-9,    -0x1.7d68a381fc473p-10, 0x1.336614f3e8a01p-11,
    -0x1.df5589f5dfefbp-13, 0x1.439145754bf5bp-14, -0x1.0da76ccbac164p-16};
inline constexpr Table kTanh = {kTanhFloat32, kTanhFloat64};

// erf(x) = x P(x^2) for |x| <= 1.
inline constexpr std::array kErfFloat32 = {0x1.20dd74p+0,  -0x1.81273ep-2, 0x1.ce2cf8p-4,
                                           -0x1.b7f90cp-6, 0x1.5405bp-8,   -0x1.a3f6f6p-11,
                                           0x1.496a1cp-14};
inline constexpr std::array kErfFloat64 = {
    0x1.20dd750429b6dp+0,  -0x1.812746b0379bdp-2,  0x1.ce2f21a040d16p-4,  -0x1.b82ce311fa946p-6,
    0x1.565bccf92b4c7p-8,  -0x1.c02db03ddcb21p-11, 0x1.f9a2baa99b6c7p-14, -0x1.f4ca4d79c9d9ap-17,
    0x1.b97fd44b79927p-20, -0x1.5c0729df7d6ebp-23, 0x1.d71b24b5739a4p-27, -0x1.abae8d20044f3p-31};
inline constexpr Table kErf = {kErfFloat32, kErfFloat64};

// erf(1 + x) = 1 - exp(P(x)) for x from 0 to 3 in float32, and to 5 in float64.
inline constexpr std::array kErfTailFloat32 = {-0x1.d97fcp+0,  -0x1.51c964p+1, -0x1.afbb72p-1,
                                               -0x1.501578p-5, 0x1.27c30ap-7,  -0x1.2d917ap-10};
inline constexpr std::array kErfTailFloat64 = {
    -0x1.d97fbf27aa2a1p+0,  -0x1.51c9b0006c23ap+1,  -0x1.afabc11a292abp-1,  -0x1.5477f09c46141p-5,
    0x1.48c9d3f59a7f6p-7,   -0x1.033f669c0a802p-9,  0x1.f1b3b9d9bf673p-13,  0x1.b8dbe557f6b33p-16,
    -0x1.c7a61e7bf482ep-16, 0x1.4276883ac3311p-17,  -0x1.14eec2b3a1765p-19, 0x1.3d3e3b8533083p-23,
    0x1.90c2df2ceafc6p-24,  -0x1.a96647b06562bp-25, 0x1.dd07581c6d976p-27,  -0x1.626d0eb641abp-29,
    0x1.5c80ae304a9b9p-32,  -0x1.9c2e00ed7e6fdp-36, 0x1.bbeabbe76e001p-41};
inline constexpr Table kErfTail = {kErfTailFloat32, kErfTailFloat64};

// log(2) as two positive terms. The first times any exponent is exact.
inline constexpr std::array kLn2Float32 = {0x1.62e4p-1, 0x1.7f7d1cp-20};
inline constexpr std::array kLn2Float64 = {0x1.62e42fefa3p-1, 0x1.3de6af278ece6p-42};
inline constexpr Table kLn2 = {kLn2Float32, kLn2Float64};

// log10(2) as two positive terms. The first times any exponent is exact.
inline constexpr std::array kLog10Of2Float32 = {0x1.344p-2, 0x1.3509f8p-18};
inline constexpr std::array kLog10Of2Float64 = {0x1.34413509f6p-2, 0x1.9fef311f12b36p-42};
inline constexpr Table kLog10Of2 = {kLog10Of2Float32, kLog10Of2Float64};

// 1 / 3 as two terms.
inline constexpr std::array kThirdFloat32 = {0x1.555556p-2, -0x1.555556p-27};
inline constexpr std::array kThirdFloat64 = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
inline constexpr Table kThird = {kThirdFloat32, kThirdFloat64};

// pi / 2 as two terms.
inline constexpr std::array kHalfPiFloat32 = {0x1.921fb6p+0, -0x1.777a5cp-25};
inline constexpr std::array kHalfPiFloat64 = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
inline constexpr Table kHalfPi = {kHalfPiFloat32, kHalfPiFloat64};

// pi / 2 as four terms. The first three times an integer of half the digits are exact.
inline constexpr std::array kHalfPiStepsFloat32 = {0x1.922p+0, -0x1.28p-18, -0x1.778p-25,
                                                   0x1.68c234p-39};
inline constexpr std::array kHalfPiStepsFloat64 = {0x1.921fb54p+0, 0x1.10b46p-30, 0x1.1a6263p-54,
                                                   0x1.8a2e03707344ap-81};
inline constexpr Table kHalfPiSteps = {kHalfPiStepsFloat32, kHalfPiStepsFloat64};

// The bits of 2 / pi, starting with the word before the point.
inline constexpr std::array<std::uint32_t, 38> kTwoOverPi = {
    0x00000000, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB,
    0xDEBBC561, 0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E, 0xE88235F5,
    0x2EBB4484, 0xE99C7026, 0xB45F7E41, 0x3991D639, 0x835339F4, 0x9C845F8B, 0xBDF9283B, 0x1FF897FF,
    0xDE05980F, 0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF, 0x27CB09B7, 0x4F463F66, 0x9E5FEA2D, 0x7527BAC7,
    0xEBE5F17B, 0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08, 0x56033046};

}  // namespace plait::ir::maths

/* C's complex types and functions, which CUDA lacks, for the code under peaks/. As in C, an
 * operation has the wider of its operands' precisions. */
#ifndef KERNELS_CONFIRM_COMPLEX_CUH
#define KERNELS_CONFIRM_COMPLEX_CUH

#include <type_traits>

#include "kernels/device/samples.cuh"

/* Its layout is C's. A pair of floats is aligned for one load. */
template <class Part>
struct alignas(8) complex_of {
    Part real, imaginary;

    complex_of() = default;
    __host__ DEVICE complex_of(Part real, Part imaginary = 0) : real(real), imaginary(imaginary) {}
    template <class Other>
    DEVICE complex_of(complex_of<Other> other) : real(other.real), imaginary(other.imaginary) {}

    template <class Other>
    DEVICE complex_of &operator+=(Other other) {
        return *this = *this + other;
    }
    template <class Other>
    DEVICE complex_of &operator-=(Other other) {
        return *this = *this + -other;
    }
    template <class Other>
    DEVICE complex_of &operator*=(Other other) {
        return *this = *this * other;
    }
};

using cf32 = complex_of<float>;
using cf64 = complex_of<double>;

#define I cf32(0, 1)
#define CMPLXF cf32
#define CMPLX cf64

/* The result's type, if both are real types. */
template <class A, class B>
using wider = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>,
                               complex_of<std::common_type_t<A, B>>>;

template <class A, class B>
DEVICE wider<A, B> operator+(complex_of<A> a, complex_of<B> b) {
    return wider<A, B>(a.real + b.real, a.imaginary + b.imaginary);
}

template <class A, class B>
DEVICE wider<A, B> operator+(complex_of<A> a, B b) {
    return wider<A, B>(a.real + b, a.imaginary);
}

template <class A>
DEVICE complex_of<A> operator-(complex_of<A> a) {
    return {-a.real, -a.imaginary};
}

template <class A, class B>
DEVICE wider<A, B> operator-(complex_of<A> a, complex_of<B> b) {
    return a + -b;
}

template <class A, class B>
DEVICE wider<A, B> operator*(complex_of<A> a, complex_of<B> b) {
    return wider<A, B>(a.real * b.real - a.imaginary * b.imaginary,
                       a.real * b.imaginary + a.imaginary * b.real);
}

template <class A, class B>
DEVICE wider<A, B> operator*(complex_of<A> a, B b) {
    return wider<A, B>(a.real * b, a.imaginary * b);
}

template <class A, class B>
DEVICE wider<A, B> operator*(A a, complex_of<B> b) {
    return b * a;
}

template <class A, class B>
DEVICE wider<A, B> operator/(complex_of<A> a, B b) {
    return wider<A, B>(a.real / b, a.imaginary / b);
}

template <class A>
DEVICE complex_of<A> conj(complex_of<A> a) {
    return {a.real, -a.imaginary};
}

template <class A, class B>
DEVICE auto operator/(A a, complex_of<B> b) {
    return a * conj(b) / (b.real * b.real + b.imaginary * b.imaginary);
}

DEVICE bool operator!=(cf64 a, double b) {
    return a.real != b || a.imaginary != 0;
}

DEVICE double creal(cf64 a) {
    return a.real;
}
DEVICE double cimag(cf64 a) {
    return a.imaginary;
}
DEVICE float crealf(cf32 a) {
    return a.real;
}
DEVICE float cimagf(cf32 a) {
    return a.imaginary;
}
DEVICE cf32 conjf(cf32 a) {
    return conj(a);
}
DEVICE double cabs(cf64 a) {
    return sqrt(a.real * a.real + a.imaginary * a.imaginary);
}
DEVICE float cabsf(cf32 a) {
    return hypotf(a.real, a.imaginary);
}
DEVICE double carg(cf64 a) {
    return atan2(a.imaginary, a.real);
}

DEVICE float power_of(cf32 a) {
    return a.real * a.real + a.imaginary * a.imaginary;
}

__device__ __noinline__ inline cf64 cexp(cf64 a) {
    cf64 turn;
    sincospi(a.imaginary / M_PI, &turn.imaginary, &turn.real);
    return a.real == 0 ? turn : turn * exp(a.real);
}

#endif

"""The Fourier transforms of ONNX and onnxruntime, against NumPy."""

import numpy as np
import pytest

import infermeta as im

onnx, fused = im.ops.onnx, im.ops.com_microsoft
X = np.random.default_rng(0).normal(size=(2, 6, 2))
Z = X[..., 0] + 1j * X[..., 1]


def parts(numbers):
    return np.stack([numbers.real, numbers.imag], -1)


@pytest.mark.parametrize("length", [1, 5, 12, 5000])
def test_a_signal_is_cut_or_filled_to_the_length(length):
    np.testing.assert_allclose(onnx.DFT(X, length, inverse=True), parts(np.fft.ifft(Z, length)), atol=1e-12)
    np.testing.assert_allclose(
        onnx.DFT(X[..., :1], length, onesided=True), parts(np.fft.rfft(Z.real, length))
    )
    real = onnx.DFT(X, length, inverse=True, onesided=True)
    np.testing.assert_allclose(real, np.fft.irfft(Z, length)[..., None], atol=1e-12)


def test_real_transforms_over_two_axes():
    np.testing.assert_allclose(fused.Rfft(Z.real, signal_ndim=2), parts(np.fft.rfft2(Z.real)), atol=1e-12)
    np.testing.assert_allclose(fused.Irfft(X, signal_ndim=2), np.fft.irfft2(Z), atol=1e-12)


def test_complex_products():
    np.testing.assert_allclose(fused.ComplexMul(X, X[0]), parts(Z * Z[0]))
    np.testing.assert_allclose(fused.ComplexMulConj(X, X[0]), parts(Z * Z[0].conj()), atol=1e-12)

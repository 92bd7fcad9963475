"""The feature blocks of fitted CAR models: coefficients, their sums over planes (α1), α2..α4 and β1..β12.

`out` is the only output. Inputs are indexed (plane, direction, ...) and are in the units of the standardised
planes. `models` come from `car_fit.solve`, `sums` and `totals` are the statistics without the prior, and
`contrasts` are the planes' standard deviations in the result's units. `out` is (direction, 29 * planes + 14).

The table in docs/descriptors/car.md gives each formula.
Reference: `invariant` and `paper` in tests/reference/car.py.
"""

from libc.math cimport M_PI, exp, lgamma, log, log1p, sqrt

from car_bands cimport DIRECTIONS, LEVERAGE, LOG_DETERMINANT, NEIGHBOURS as ETA, NOISE
from lanes cimport dot

cdef enum:
    PSI_0 = 13  # the paper's pixel count ψ before any pixel is seen
    NU_0 = 1  # and the degrees of freedom ν of its Student density


cdef struct Scalars:
    double alpha2, alpha3, alpha4
    double beta1, beta2, beta3, beta4, beta5, beta6, beta7, beta8, beta9, beta10, beta11, beta12


cdef Scalars* _lay_out(
    const double* model, Py_ssize_t plane, Py_ssize_t n_planes, double* block
) noexcept nogil:
    """Put a plane's coefficients in a direction's block, and give the place of its scalars."""
    cdef double* alpha1 = block + n_planes * ETA
    cdef Py_ssize_t k
    for k in range(ETA):
        block[plane * ETA + k] = model[k]
        alpha1[k] = model[k] + (alpha1[k] if plane else 0)
    return <Scalars*>(alpha1 + ETA) + plane


cdef void _shared(
    const double* model, double squares, double total, double prior, double count, double contrast,
    Scalars* out,
) noexcept nogil:
    """What both variants define alike. β1 and β2 come in holding their terms in the pixel count."""
    cdef double noise = model[NOISE], log_vz = model[LOG_DETERMINANT], vy = squares + prior
    out.alpha4 = sqrt(max(squares - total * total / count, 0.0) / noise)
    out.beta1 += log(noise) + 2 * log(contrast)
    out.beta2 += log_vz + 2 * ETA * log(contrast)
    out.beta3 = log_vz - ETA * log(noise)
    out.beta4 = log_vz - ETA * log(vy)
    out.beta5 = vy / noise
    out.beta8 = exp(out.beta1 / 2)
    out.beta9 = exp(out.beta2 / (2 * ETA))
    out.beta12 = sqrt(out.beta5)


def per_pixel(
    const double[:, :, ::1] models, const double[:, :, :, ::1] sums, const double[:] totals,
    const double[::1] priors, double count, const double[::1] contrasts,
    const double[:, :, ::1] residuals, double[:, ::1] out,
):
    """The invariant variant. The probe of `models` is all ones; `residuals` are `car_fit.residual_sums`."""
    cdef Py_ssize_t plane, d, n_planes = models.shape[0]
    cdef const double* model
    cdef Scalars* s
    for plane in range(n_planes):
        for d in range(DIRECTIONS):
            model = &models[plane, d, 0]
            s = _lay_out(model, plane, n_planes, &out[d, 0])
            s.beta1, s.beta2 = -log(count), -ETA * log(count)
            _shared(model, sums[plane, d, ETA, ETA], totals[plane], priors[plane], count, contrasts[plane], s)
            s.alpha2 = log1p(count * model[LEVERAGE])
            s.alpha3 = residuals[plane, d, 0] / count
            s.beta6 = log(sqrt(s.beta5 / (2 * M_PI)) * residuals[plane, d, 1] / count)
            s.beta7 = log1p(log(s.beta5) / 2)
            s.beta10 = exp(s.beta3 / (2 * ETA))
            s.beta11 = exp(s.beta4 / (2 * ETA))


def as_printed(
    const double[:, :, ::1] models, const double[:, :, :, ::1] sums, const double[:] totals,
    const double[::1] priors, double count, const double[::1] contrasts,
    const double[:, ::1] densities, double[:, ::1] out,
):
    """The paper's variant. The probe of `models` is the last pixel's; `densities` are the recursion's."""
    cdef Py_ssize_t plane, d, n_planes = models.shape[0]
    cdef double psi = PSI_0 + count, nu = NU_0 + count, log_unit, vy, evidence
    cdef double constant = lgamma(nu / 2) - lgamma(NU_0 / 2.0) - count / 2 * log(M_PI)
    cdef const double* model
    cdef Scalars* s
    for plane in range(n_planes):
        log_unit = 2 * log(contrasts[plane])
        for d in range(DIRECTIONS):
            model = &models[plane, d, 0]
            s = _lay_out(model, plane, n_planes, &out[d, 0])
            s.beta1 = s.beta2 = log(PSI_0 / psi)
            _shared(model, sums[plane, d, ETA, ETA], totals[plane], priors[plane], count, contrasts[plane], s)
            vy = sums[plane, d, ETA, ETA] + priors[plane]
            evidence = constant - (
                model[LOG_DETERMINANT] + ETA * log_unit + nu * (log(model[NOISE]) + log_unit)
            ) / 2
            s.alpha2 = 1 + model[LEVERAGE]
            s.alpha3 = sqrt(max(1 - priors[plane] * (1 + dot(model, model, ETA)) / model[NOISE], 0.0))
            s.beta6 = log(sqrt(vy) * densities[plane, d])
            s.beta7 = log(max(evidence + (psi + 2) * (log(vy) + log_unit), 1.0))
            s.beta10 = exp(s.beta3 / 2)
            s.beta11 = exp(s.beta4 / 2)

# Cython runs once for each kernel, and the C compiler once for each of its CPU levels.
# texcore._core.kernels picks a level at import.
families = [
  'common', 'ladder', 'car', 'fractal', 'wavelets', 'textons', 'local', 'distances',
  'dense', 'surface', 'segment', 'inspect',
]
kernels = []
foreach family : families
  subdir(family)
endforeach

# Kernels are built for baseline and AVX2, but for these, which gain nothing from AVX2:
baseline_only = ['car_invariants', 'histogram', 'openmp', 'window_histograms', 'window_magnitudes']
# And these are behind the descriptors that gain from AVX-512:
also_avx512 = ['car_lags', 'density', 'gabor', 'inspection', 'ladder', 'multifractal', 'pulse']

cc = meson.get_compiler('c')
openmp = dependency('openmp', language: 'c', required: get_option('openmp'))
libm = cc.find_library('m', required: false)

if cc.get_argument_syntax() == 'msvc'
  c_args = ['/fp:precise']
  avx2_args = ['/arch:AVX2']
  avx512_args = ['/arch:AVX512']
else
  c_args = cc.get_supported_arguments(
    '-ffp-contract=off',  # fused multiply-add would change bits between CPU levels
    '-fno-math-errno',  # these two change no value, and let sqrt and selects vectorise
    '-fno-trapping-math',
  )
  if cc.get_id() == 'gcc'
    c_args += '--param=vect-max-version-for-alias-checks=50'
  endif
  avx2_args = ['-mavx2', '-mbmi', '-mbmi2', '-mpopcnt']
  # Under other tunings gcc loads a vector again for each use, which slows AMD processors too.
  avx2_args += cc.get_supported_arguments('-mtune=skylake')
  avx512_args = avx2_args + [
    '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni', '-mprefer-vector-width=512',
  ]
endif
if host_machine.system() == 'windows'
  c_args += '-D_USE_MATH_DEFINES'  # or MinGW hides M_PI
endif

levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and get_option('avx2')
  levels += {'avx2': avx2_args}
  if get_option('avx512') and cc.has_multi_arguments(avx512_args)
    levels += {'avx512': avx512_args}
  endif
endif

package = 'texcore._core.kernels'
cython = [meson.get_compiler('cython').cmd_array(), '-3', '--fast-fail', '-Xfreethreading_compatible=True']
cython_args = [
  '-Xboundscheck=@0@'.format(get_option('boundscheck').to_string('True', 'False')),
  '-Xwraparound=False',
  '-Xinitializedcheck=False',
  '-Xcdivision=True',
  '--shared=@0@.memoryviews'.format(package),
]
foreach family : families
  cython_args += ['-I', meson.current_source_dir() / family]
endforeach
module = {
  'dependencies': [openmp, libm],
  'limited_api': '3.11',
  'subdir': package.replace('.', '/'),
  'install': true,
}

# Cython's memoryview support is compiled once here, not into each kernel.
memoryviews = custom_target(output: 'memoryviews.c', command: [cython, '--generate-shared=@OUTPUT@'])
py.extension_module('memoryviews', memoryviews, kwargs: module)

foreach kernel : kernels + files('common/cpu.pyx')
  name = import('fs').stem(kernel)
  source = custom_target(
    input: kernel,
    output: name + '.c',
    depfile: name + '.c.dep',
    command: [cython, cython_args, '-M', '--module-name', package + '.' + name, '@INPUT@', '-o', '@OUTPUT@'],
  )
  if name == 'cpu'
    py.extension_module(name, source, kwargs: module)
    continue
  endif
  foreach level, level_args : levels
    if level == 'baseline' or (name not in baseline_only and (level == 'avx2' or name in also_avx512))
      py.extension_module(
        name + '_' + level, source,
        c_args: c_args + level_args + '-DPyInit_@0@=PyInit_@0@_@1@'.format(name, level),
        kwargs: module,
      )
    endif
  endforeach
endforeach

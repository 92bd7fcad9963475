# Every kernel is built once for each CPU level; texcore._core.kernels picks one at import.
families = [
  'common', 'ladder', 'car', 'fractal', 'wavelets', 'textons', 'local', 'distances',
  'dense', 'surface', 'segment', 'inspect',
]
kernels = []
foreach family : families
  subdir(family)
endforeach

cc = meson.get_compiler('c')
openmp = dependency('openmp', language: 'c', required: get_option('openmp'))
libm = cc.find_library('m', required: false)

if cc.get_argument_syntax() == 'msvc'
  c_args = ['/fp:precise']
  avx2_args = ['/arch:AVX2']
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
endif

levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and get_option('avx2')
  levels += {'avx2': avx2_args}
endif

package = 'texcore._core.kernels'
cython_args = [
  '-Xboundscheck=@0@'.format(get_option('boundscheck').to_string('True', 'False')),
  '-Xwraparound=False',
  '-Xinitializedcheck=False',
  '-Xcdivision=True',
  '-Xfreethreading_compatible=True',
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
memoryviews = custom_target(
  output: 'memoryviews.c',
  command: [
    meson.get_compiler('cython').cmd_array(), '-3', '-Xfreethreading_compatible=True',
    '--generate-shared=@OUTPUT@',
  ],
)
py.extension_module('memoryviews', memoryviews, kwargs: module)
py.extension_module(
  'cpu', 'common/cpu.pyx',
  cython_args: cython_args, c_args: '-DTEXCORE_BUILT_AVX2=@0@'.format(levels.has_key('avx2').to_int()),
  kwargs: module,
)

foreach kernel : kernels
  foreach level, level_args : levels
    name = '@0@_@1@'.format(import('fs').stem(kernel), level)
    py.extension_module(
      name, kernel,
      cython_args: cython_args + ['--module-name', '@0@.@1@'.format(package, name)],
      c_args: c_args + level_args,
      kwargs: module,
    )
  endforeach
endforeach

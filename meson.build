project(
  'texcore', 'c', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

install_subdir('src/texcore', install_dir: py.get_install_dir())
subdir('src/ext')

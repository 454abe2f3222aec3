project(
  'weft',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: [
    'cpp_std=c++20',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    # The files share most of their headers and instantiations, so this halves the build's time.
    'unity=on',
    'unity_size=12',
  ],
)

if meson.get_compiler('cpp').get_id() == 'clang'
  # The stable sort of libstdc++ 12 calls a function that it deprecates itself.
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
endif

weft_includes = include_directories('include')
boost = dependency('boost', version: '>= 1.81', include_type: 'system')
fmt = dependency('fmt', version: '>= 9')
hwy = dependency('libhwy')
# Meson 1.0's own look-up refuses the OpenMP version of Clang 19.
meson.get_compiler('cpp').has_header('omp.h', args: '-fopenmp', required: true)
openmp = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')
zlib = dependency('zlib')

# Without contraction, vector rules agree with scalar ones bit for bit.
library_flags = ['-ffp-contract=off', '-fvisibility-inlines-hidden', '-fno-semantic-interposition']

if not get_option('avx512')
  library_flags += '-DWEFT_WITHOUT_AVX512'
endif

subdir('dsl')
subdir('kernels')

weft_library = library(
  'weft',
  dsl_sources + io_sources + view_sources + text_sources + kernel_sources + gpu_sources,
  cpp_args: library_flags,
  include_directories: weft_includes,
  dependencies: [boost, fmt, hwy, openmp] + io_dependencies + gpu_dependencies,
  link_whole: cpu_kernel_libraries,
  link_args: '-Wl,-Bsymbolic-functions',
  version: meson.project_version(),
  install: true,
)
weft = declare_dependency(
  link_with: weft_library,
  include_directories: weft_includes,
  dependencies: [boost, fmt],
)
meson.override_dependency('weft', weft)

install_subdir('include/weft', install_dir: get_option('includedir'), exclude_directories: 'internal')
import('pkgconfig').generate(
  weft_library,
  description: 'A C++20 tensor language: checked specs, gradients and fused kernels',
  requires: fmt,
)

subdir('dsl/command')

if get_option('samples')
  subdir('samples')
endif
if get_option('tests')
  subdir('tests')
endif

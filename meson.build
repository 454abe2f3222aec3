project(
  'weft',
  'cpp',
  version: '0.2.0',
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
    # A subproject would otherwise take these from its parent.
    'werror=false',
    'cpp_eh=default',
    'cpp_rtti=true',
  ],
)

cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'clang'
  # The stable sort of libstdc++ 12 calls a function that it deprecates itself.
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
else
  # GCC 12 can't tell that a small_vector that fits in place is short, and warns when one moves.
  add_project_arguments('-Wno-stringop-overread', language: 'cpp')
endif
# From 1.4 on, Meson has libstdc++ check every index, even in the kernels' inner loops.
add_project_arguments('-U_GLIBCXX_ASSERTIONS', language: 'cpp')

weft_includes = include_directories('include')
private_includes = include_directories('.')
# Weft needs only Boost's headers, but newer Mesons overlook a Boost that has no libraries. So the one
# that the compiler finds by itself is used, unless Meson finds one that is as new.
boost_minor = 0
if cpp.has_header('boost/version.hpp')
  boost_minor = cpp.get_define('BOOST_VERSION', prefix: '#include <boost/version.hpp>').to_int() / 100 - 1000
endif
boost = dependency(
  'boost',
  version: ['>= 1.81', f'>= 1.@boost_minor@'],
  required: boost_minor < 81,
  include_type: 'system',
)
fmt = dependency('fmt', version: '>= 9')
if cpp.get_id() == 'gcc' and cpp.version().version_compare('>= 13') and fmt.version().version_compare('< 10')
  # Ubuntu 24.04 has this pair, which raises false alarms wherever a float is formatted.
  add_project_arguments('-Wno-array-bounds', language: 'cpp')
endif
hwy = dependency('libhwy')
zlib = dependency('zlib', version: '>= 1.2.9')

# Meson 1.0's own look-up refuses the OpenMP version of Clang 19.
cpp.has_header('omp.h', args: '-fopenmp', required: true)
openmp = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')
# The library has its own threads, and only asks OpenMP for the program's settings. It names its
# runtime, so that the other compiler can link the static one too.
openmp_runtime_flag = '-lgomp'
if cpp.get_id() == 'clang'
  # Ubuntu's Clang 18 finds it only by the way from its own resource folder.
  foreach name : ['libomp.so', '../../libomp.so']
    openmp_runtime_flag = run_command(cpp.cmd_array(), '-print-file-name=' + name, check: true).stdout().strip()
    if openmp_runtime_flag != name
      break
    endif
  endforeach
endif
openmp_runtime = declare_dependency(link_args: openmp_runtime_flag)

# Without contraction, vector rules agree with scalar ones bit for bit.
library_flags = ['-ffp-contract=off', '-fvisibility-inlines-hidden', '-fno-semantic-interposition']
if not get_option('avx512')
  library_flags += '-DWEFT_WITHOUT_AVX512'
endif

# A layer is one unity file, so that tests/layers can tell from its object what it calls.
library_options = ['unity_size=100']
if meson.is_subproject()
  # Meson ignores a subproject's defaults for these, and gives it the parent's global flags.
  library_options += ['optimization=2', 'unity=on']
  library_flags = ['-fno-fast-math'] + library_flags
endif

layers = {}
subdir('dsl')
subdir('kernels')

# A static library's weft.pc repeats these flags, and -isystem /usr/include would break libstdc++.
library_dependencies = [boost.as_system('non-system'), fmt, hwy, zlib, openmp_runtime]
library_dependencies += io_dependencies + gpu_dependencies
layer_libraries = []
foreach name, sources : layers
  # Sanitized and unoptimised, these two would take half of the tests' time.
  is_hot = get_option('b_sanitize') != 'none' and name in ['core', 'reference']
  layer_libraries += static_library(
    'weft_' + name,
    sources,
    cpp_args: library_flags,
    include_directories: [weft_includes, private_includes],
    dependencies: library_dependencies,
    override_options: library_options + (is_hot ? ['optimization=1'] : []),
    pic: true,
  )
endforeach

version_parts = meson.project_version().split('.')
weft_library = library(
  'weft',
  'kernels/backends.cpp',
  cpp_args: library_flags,
  include_directories: [weft_includes, private_includes],
  dependencies: library_dependencies,
  link_whole: layer_libraries + cpu_kernel_libraries,
  # Its threads outlive a dlclose, so their code must too.
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete'],
  override_options: library_options,
  version: meson.project_version(),
  # The headers' templates call into weft::detail, which may change with each minor version.
  soversion: version_parts[0] + '.' + version_parts[1],
  install: true,
)
weft = declare_dependency(
  link_with: weft_library,
  include_directories: weft_includes,
  dependencies: [boost, fmt],
)
meson.override_dependency('weft', weft)
# For the command and the tests, which see the private headers too.
weft_insides = declare_dependency(dependencies: weft, include_directories: private_includes)
subdir('packaging')

if not meson.is_subproject()
  subdir('dsl/command')
  if get_option('samples')
    subdir('samples')
  endif
  if get_option('tests')
    subdir('tests')
  endif
endif

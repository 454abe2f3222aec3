# The emulation brings its own sanitizers to the kernels, so a sanitized build needs none of this.
is_plain = get_option('b_sanitize') == 'none'

executable(
  'gpu_suites',
  files(
    '../main.cpp',
    '../support/allocations.cpp',
    '../support/checks.cpp',
    'arrays.cpp',
    'attention.cpp',
    'batch.cpp',
    'blas.cpp',
    'compilers.cpp',
    'contractions.cpp',
    'calls.cpp',
    'costs.cpp',
    'driver.cpp',
    'edge_cases.cpp',
    'failures.cpp',
    'full_gpu.cpp',
    'installations.cpp',
    'loops.cpp',
    'ops.cpp',
    'properties.cpp',
    'rows.cpp',
    'scatters.cpp',
    'training.cpp',
    'waits.cpp',
  ),
  include_directories: '..',
  dependencies: test_dependencies + dependency('dl'),
  override_options: ['optimization=0', 'unity_size=20'],
  build_by_default: is_plain,
)

# Without Boost.Context there is no emulation, and run.sh says so.
context = dependency('boost', modules: 'context', required: false, disabler: true, include_type: 'system')
shared_module(
  'stand_in',
  files(
    'emulation/blas.cpp',
    'emulation/collectives.cpp',
    'emulation/compiler.cpp',
    'emulation/devices.cpp',
    'emulation/launches.cpp',
    'emulation/machine.cpp',
    'emulation/meter.cpp',
    'emulation/streams.cpp',
  ),
  cpp_args: '-DWEFT_EMULATION_FOLDER="@0@"'.format(meson.current_source_dir() / 'emulation'),
  include_directories: [weft_includes, private_includes],
  dependencies: [context, fmt, dependency('dl')],
  build_by_default: is_plain,
)

executable(
  'ranks',
  'ranks.cpp',
  dependencies: [weft, dependency('dl'), dependency('mpich', required: false, disabler: true, include_type: 'system')],
  override_options: ['optimization=0'],
  build_by_default: is_plain,
)

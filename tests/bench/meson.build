bench_dependencies = [
  dependency('openblas'),
  dependency('eigen3', include_type: 'system'),
  dependency('xtensor', include_type: 'system'),
  dependency('CLI11'),
  dependency('nlohmann_json'),
]

# Eigen and xtensor are built for this machine, as a user who wants speed would build them.
executable(
  'bench',
  files(
    'chart.cpp',
    'cliffs.cpp',
    'cpp_peers.cpp',
    'encoder.cpp',
    'gpu_table.cpp',
    'graph_jobs.cpp',
    'growth.cpp',
    'main.cpp',
    'measure.cpp',
    'python_peer.cpp',
    'static_arrays.cpp',
    'tensor_peers.cpp',
    'text_jobs.cpp',
    'transformations.cpp',
    'vendor_blas.cpp',
    'workloads.cpp',
  ),
  # GCC 12 warns of its own AVX-512 intrinsics.
  cpp_args: ['-march=native', '-DNDEBUG', '-DEIGEN_USE_THREADS', '-DXTENSOR_USE_XSIMD'] + cpp.get_supported_arguments('-Wno-maybe-uninitialized', '-Wno-uninitialized'),
  dependencies: [weft_insides, openmp] + bench_dependencies,
  build_by_default: false,
)

# It has no -march, as most users' programs don't.
executable(
  'sweep_server',
  files('sweep/server.cpp', 'sweep/written_cases.cpp'),
  dependencies: [weft_insides, dependency('nlohmann_json')],
  build_by_default: false,
)

# costs.sh builds this itself. It is here for the linter.
executable('train', 'train.cpp', dependencies: weft, build_by_default: false)

if get_option('samples')
  executable(
    'llama',
    'llama.cpp',
    dependencies: chat_dependencies,
    include_directories: private_includes,
    build_by_default: false,
  )
endif

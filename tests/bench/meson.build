bench_dependencies = [
  dependency('openblas', required: false, disabler: true),
  dependency('eigen3', required: false, disabler: true, include_type: 'system'),
  dependency('CLI11', required: false, disabler: true),
  dependency('nlohmann_json', required: false, disabler: true),
]

# Weft and Eigen are both built for this machine, as a user who wants speed would build them.
executable(
  'bench',
  files('cpp_peers.cpp', 'main.cpp', 'measure.cpp', 'workloads.cpp'),
  cpp_args: ['-march=native', '-DNDEBUG'],
  dependencies: [weft, openmp] + bench_dependencies,
  build_by_default: false,
)

cpp = meson.get_compiler('cpp')
cpp.has_header('doctest/doctest.h', required: true)
test_dependencies = [weft_insides, openmp, zlib, cpp.find_library('rapidcheck')]

subdir('view')
subdir('text')

# The suites themselves need no speed, and compile several times faster without it.
suites = executable(
  'suites',
  files(
    'array/arrays.cpp',
    'array/static_arrays.cpp',
    'expr/axis_ops.cpp',
    'expr/documented_ops.cpp',
    'expr/edge_cases.cpp',
    'expr/element_types.cpp',
    'expr/integers.cpp',
    'expr/model_idioms.cpp',
    'expr/ops.cpp',
    'expr/rounding.cpp',
    'expr/sorting.cpp',
    'graph/assignments.cpp',
    'graph/gradients.cpp',
    'hardening/allocation.cpp',
    'hardening/depth.cpp',
    'hardening/large_arrays.cpp',
    'hardening/refusals.cpp',
    'hardening/threads.cpp',
    'io/checkpoint.cpp',
    'io/conversion.cpp',
    'io/dlpack.cpp',
    'io/idx.cpp',
    'io/npy.cpp',
    'io/npz.cpp',
    'io/parameters.cpp',
    'io/safetensors.cpp',
    'io/saving.cpp',
    'io/shards.cpp',
    'kernels/contraction.cpp',
    'kernels/copies.cpp',
    'kernels/cores.cpp',
    'kernels/folds.cpp',
    'kernels/in_order.cpp',
    'kernels/pointwise.cpp',
    'kernels/products.cpp',
    'kernels/reductions.cpp',
    'kernels/register_loops.cpp',
    'kernels/scans.cpp',
    'kernels/special_cases.cpp',
    'kernels/tasks.cpp',
    'kernels/thread_counts.cpp',
    'kernels/transfers.cpp',
    'kernels/weights.cpp',
    'kernels/word_products.cpp',
    'linalg/factorisations.cpp',
    'linalg/fourier.cpp',
    'linalg/solvers.cpp',
    'main.cpp',
    'nn/accuracy.cpp',
    'nn/fitting.cpp',
    'nn/formulas.cpp',
    'nn/inline_parameters.cpp',
    'nn/layers.cpp',
    'nn/options.cpp',
    'nn/pytorch_layers.cpp',
    'nn/pytorch_steps.cpp',
    'nn/random_training.cpp',
    'nn/recurrent.cpp',
    'nn/training.cpp',
    'nn/updates.cpp',
    'plan/regions.cpp',
    'plan/attention.cpp',
    'plan/passes.cpp',
    'plan/random_graphs.cpp',
    'plan/tuples.cpp',
    'plan/verifier.cpp',
    'run/array_statements.cpp',
    'run/frozen.cpp',
    'run/routines.cpp',
    'run/serving.cpp',
    'shape/inference.cpp',
    'shape/shape.cpp',
    'spec/dims.cpp',
    'spec/random_specs.cpp',
    'spec/specs.cpp',
    'support/allocations.cpp',
    'support/checks.cpp',
    'transform/derivatives.cpp',
    'transform/loops.cpp',
    'transform/vmap.cpp',
  ) + view_tests + text_tests,
  dependencies: test_dependencies,
  cpp_args: [
    '-DWEFT_FIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
    '-DWEFT_DOCS="@0@"'.format(meson.project_source_root() / 'docs'),
  ],
  override_options: ['optimization=0'],
)
test('suites', suites, env: {'WEFT_VERIFY': '1'}, timeout: 900)

# hardening/threads.sh builds this with ThreadSanitizer.
executable(
  'threads',
  files(
    'hardening/threads.cpp',
    'kernels/tasks.cpp',
    'main.cpp',
    'support/checks.cpp',
    'view/threads.cpp',
  ),
  dependencies: test_dependencies,
  build_by_default: false,
)

if get_option('samples')
  # samples/downloads.sh downloads from this.
  executable('mock_hub', 'samples/mock_hub.cpp', override_options: ['optimization=0'])

  # samples/parallel.sh runs this on two ranks.
  executable(
    'exchange',
    'samples/exchange.cpp',
    dependencies: [weft, dependency('mpich', required: false, disabler: true, include_type: 'system')],
    override_options: ['optimization=0'],
  )
endif

subdir('gpu')

if get_option('benchmark')
  subdir('bench')
endif
